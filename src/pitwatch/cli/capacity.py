"""What `bench --site` prints."""

from functools import partial
from pathlib import Path

from pitwatch.api import open_detector
from pitwatch.cli import options
from pitwatch.monitor.runtime.capacity import measure_capacity
from pitwatch.monitor.runtime.loading import load_setup
from pitwatch.monitor.site import load_site


def print_capacity(site_file: Path, seconds: float, device: str, as_json: bool) -> None:
    setup = load_setup(load_site(site_file), partial(open_detector, device=device))
    capacity = measure_capacity(setup.site, setup.detector, seconds)
    if as_json:
        options.print_json(capacity.to_json())
        return
    options.print_table(
        ("Camera", "Size", "fps", *map(str.capitalize, capacity.shares)),
        (
            (name, cost.size, f"{cost.fps:g}", *(f"{cost.cores[s]:.1%}" for s in capacity.shares))
            for name, cost in capacity.costs.items()
        ),
    )
    print(f"\nCosts are shares of one core.\n{capacity.summary()}")

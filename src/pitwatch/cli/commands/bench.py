from pathlib import Path
from typing import Annotated

import typer

from pitwatch.cli import options
from pitwatch.errors import InputError, PitwatchError

_CHECKS = {True: "passed", False: "FAILED", None: ""}


def command(
    models: Annotated[
        list[Path] | None, typer.Argument(metavar="MODEL...", help="Timed in turn.")
    ] = None,
    site: Annotated[
        Path | None, typer.Option("--site", help="Instead: how many of its cameras fit this box.")
    ] = None,
    size: options.SizeOption = None,
    threads: Annotated[int | None, typer.Option(min=1, max=1024, help="[default: all]")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="For each model.")] = 4,
    device: options.DeviceOption = "cpu",
    as_json: options.JsonOption = False,
) -> None:
    """Time models on this machine, from pixels to detections, and check their INT8 answers."""
    from dataclasses import asdict, astuple

    from pitwatch.api import open_detector
    from pitwatch.inference.selfcheck import passes
    from pitwatch.inference.timing import measure

    if site and not (models or size or threads):
        from pitwatch.cli.capacity import print_capacity

        print_capacity(site, seconds, device, as_json)
        return
    if site or not models:
        raise InputError("Give models to time, or --site with no model, --size or --threads.")
    fitted_in = options.parse_size(size)
    detectors = [open_detector(m, fitted_in, threads=threads, device=device) for m in models]
    checks = [passes(detector) for detector in detectors]
    rows = list(zip(models, detectors, measure(detectors, seconds), checks, strict=True))
    if as_json:
        results = [
            {"model": str(model), "size": detector.size, **asdict(speed), "self_check": passed}
            for model, detector, speed, passed in rows
        ]
        options.print_json({"workers": detectors[0].workers, "models": results})
    else:
        options.print_table(
            ("Model", "Input", "Precision", "Latency, ms", "Frames a second", "Self-check"),
            (
                (
                    model,
                    one.size,
                    one.info.precision,
                    *(f"{n:.1f}" for n in astuple(speed)),
                    _CHECKS[passed],
                )
                for model, one, speed, passed in sorted(rows, key=lambda row: row[2].latency_ms)
            ),
        )
        print(f"\nLatency is on one worker; frames a second on all {detectors[0].workers}.")
    if failed := [str(model) for model, _, _, passed in rows if passed is False]:
        raise PitwatchError(
            f"On this machine, INT8 gives other answers than where it was made: "
            f"{', '.join(failed)}. "
            "Do not watch with it here. Use a float export, or check it with `pitwatch eval`."
        )

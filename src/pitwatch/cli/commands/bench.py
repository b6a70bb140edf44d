from pathlib import Path
from typing import Annotated

import typer

from pitwatch.cli import options


def command(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Timed in turn.")],
    size: options.SizeOption = None,
    threads: Annotated[int | None, typer.Option(min=1, max=1024, help="[default: all]")] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="For each model.")] = 4,
    as_json: options.JsonOption = False,
) -> None:
    """Time models on this machine, from pixels to detections, without decoding."""
    from dataclasses import asdict, astuple

    from pitwatch.api import open_detector
    from pitwatch.inference.timing import measure

    detectors = [open_detector(m, options.parse_size(size), threads=threads) for m in models]
    rows = list(zip(models, detectors, measure(detectors, seconds), strict=True))
    if as_json:
        results = [
            {"model": str(model), "size": detector.size, **asdict(speed)}
            for model, detector, speed in rows
        ]
        options.print_json({"workers": detectors[0].workers, "models": results})
        return
    options.print_table(
        ("Model", "Input", "Precision", "Latency, ms", "Frames a second"),
        (
            (model, detector.size, detector.info.precision, *(f"{n:.1f}" for n in astuple(speed)))
            for model, detector, speed in rows
        ),
    )
    print(f"\nLatency is on one worker; frames a second on all {detectors[0].workers}.")

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitwatch.cli import options
from pitwatch.cli.lighting_options import LightingOption, parse_lighting
from pitwatch.cli.saving_options import NoCropOption, NoSkipOption, switched_off
from pitwatch.errors import InputError

if TYPE_CHECKING:
    from pitwatch.evaluation.alarms import AlarmScore
    from pitwatch.monitor.runtime.audit import Audit

MISTAKES_SHOWN = 10  # of each kind in each zone; --json has them all


def command(
    target: Annotated[str, typer.Argument(metavar="SITE.yaml|VIDEO")],
    labels: Annotated[
        Path, typer.Option("--labels", help="MOT boxes, or a list of start and end times.")
    ],
    footage: Annotated[
        Path | None, typer.Option("--footage", help="With a site: a recording of the camera.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option("--camera", help="With a site: which camera it shows.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--only", metavar="ZONE", help="Score this zone. Repeatable."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", help="With a site, it replaces the site's model.")
    ] = None,
    zone: Annotated[
        list[str] | None,
        typer.Option("--zone", metavar='"X,Y X,Y X,Y"', help="With a video: an intrusion zone."),
    ] = None,
    fps: Annotated[
        float | None, typer.Option("--fps", help="With a video: frames a second to analyse.")
    ] = None,
    classes: options.ClassesOption = None,
    size: options.SizeOption = None,
    conf: options.ConfOption = None,
    lighting: LightingOption = None,
    no_crop: NoCropOption = False,
    no_skip: NoSkipOption = False,
    device: options.DeviceOption = "cpu",
    as_json: options.JsonOption = False,
) -> None:
    """Replay footage through the monitor, and score its alarms against labels."""
    from pitwatch.api import open_detector
    from pitwatch.monitor.runtime.audit import audit
    from pitwatch.monitor.runtime.loading import load_setup
    from pitwatch.monitor.site import is_site_file, load_site, site_for_source

    input_size, setting = options.parse_size(size), parse_lighting(lighting)
    if is_site_file(target):
        if zone or classes or fps:
            raise InputError("--zone, --classes and --fps go with a video. Set them in the site.")
        changes = {"model": model, "size": input_size, "conf": conf}
        site = load_site(Path(target), passwords=False).model_copy(
            update={key: value for key, value in changes.items() if value is not None}
        )
    elif model is None or footage or camera:
        raise InputError("Give a video with --model and --zone, or a site file with --footage.")
    else:
        chosen = options.parse_classes(classes)
        site = site_for_source(
            target, model, zone or [], classes=chosen, size=input_size, conf=conf, fps=fps
        )
    keys = switched_off(no_crop, no_skip) | ({"lighting": setting} if setting else {})
    cameras = {name: one.model_copy(update=keys) for name, one in site.cameras.items()}
    site = site.model_copy(update={"cameras": cameras})
    detector = load_setup(site, partial(open_detector, device=device)).detector
    result = audit(site, detector, labels, camera=camera, footage=footage, only=only or ())
    if as_json:
        options.print_json(result.to_json())
    else:
        _print_audit(result)


def _print_audit(result: Audit) -> None:
    total = result.total
    rows = [*result.zones.items(), *([("all", total)] if len(result.zones) > 1 else [])]
    header = ["zone", "incidents", "missed", "in 0.5 s", "alarms", "false", "split", "merged"]
    options.print_table(header, ([name, *_counts(score)] for name, score in rows))
    print(f"\nFootage: {_clock(total.seconds)}. False alarms an hour: {total.false_an_hour:.1f}.")
    if total.delays:
        print(
            f"Delay: median {total.delay(50):.2f} s, 95th percentile {total.delay(95):.2f} s, "
            f"worst {total.delay(100):.2f} s."
        )
    for name, score in result.zones.items():
        for kind, spans in score.mistakes().items():
            _print_times(f"{name}, {kind}", [span.start for span in spans])
    for fault in dict.fromkeys(event.rule for event in result.faults):
        _print_times(f"Camera fault, {fault}", [e.time for e in result.faults if e.rule == fault])


def _counts(score: AlarmScore) -> list[int]:
    found = [score.incidents, len(score.missed), score.prompt]
    return [*found, score.alarms, len(score.false), len(score.split), len(score.merged)]


def _print_times(title: str, times: list[float]) -> None:
    if times:
        more = f" and {len(times) - MISTAKES_SHOWN} more" if len(times) > MISTAKES_SHOWN else ""
        print(f"{title}: at {', '.join(map(_clock, times[:MISTAKES_SHOWN]))}{more}")


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"

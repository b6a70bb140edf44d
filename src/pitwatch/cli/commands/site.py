from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitwatch.cli import options
from pitwatch.errors import InputError, PitwatchError

if TYPE_CHECKING:
    from pitwatch.monitor.runtime.site_check import CameraCheck

app = typer.Typer(help="Write a site file, or check one.", no_args_is_help=True)

SiteArgument = Annotated[Path, typer.Argument(metavar="SITE.yaml", help="The site file.")]


@app.command()
def init(path: SiteArgument = Path("site.yaml")) -> None:
    """Write a commented site file to start from."""
    from pitwatch.monitor.site.example import write_example

    write_example(path)
    print(f"Wrote {path}. Name your model and cameras in it, then run: pitwatch site check {path}")


@app.command()
def check(
    path: SiteArgument = Path("site.yaml"),
    cameras: Annotated[
        bool, typer.Option("--cameras/--no-cameras", help="Try each camera too.")
    ] = True,
    save: Annotated[
        Path | None,
        typer.Option("--save", metavar="IMAGE", help="Draw the zones on each camera's picture."),
    ] = None,
    device: options.DeviceOption = "cpu",
    as_json: options.JsonOption = False,
) -> None:
    """Check a site file against its model, and try each camera. No PLC or broker is contacted.

    The exit status is 2 for a mistake in the file, and 1 if a camera gives no picture.
    """
    from pitwatch.api import open_detector
    from pitwatch.images import is_image, write_image
    from pitwatch.monitor.runtime.loading import load_setup
    from pitwatch.monitor.runtime.site_check import check_cameras, zone_sheet
    from pitwatch.monitor.site import load_site

    if save and not (cameras and is_image(save)):
        raise InputError("--save needs the cameras, and a name that ends in .jpg or .png.")
    site = load_site(path)
    setup = load_setup(site, partial(open_detector, device=device))
    checks = check_cameras(site, setup.detector) if cameras else []
    if save and (sheet := zone_sheet(checks)) is not None:
        write_image(save, sheet)

    failed = [result.name for result in checks if result.problem]
    if as_json:
        options.print_json({"ok": not failed, "cameras": {c.name: c.to_json() for c in checks}})
    else:
        print(f"{path} is valid, and {site.model.name} has every class that its rules need.")
        for result in checks:
            print(f"{result.name} ({result.source}): {_describe(result)}")
    if failed:
        raise PitwatchError(f"No picture from: {', '.join(failed)}.")


def _describe(result: CameraCheck) -> str:
    if result.problem:
        return f"FAILED. {result.problem}"
    facts = [result.size, result.codec, result.fps and f"{result.fps:g} fps"]
    found = ", ".join(f"{count} {name}" for name, count in result.found.items()) or "nothing"
    return f"ok, {', '.join(str(fact) for fact in facts if fact)}; sees {found}"

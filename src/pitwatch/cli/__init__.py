"""The command line: parse, call, print. Commands import their work lazily, to start fast."""

import atexit
import gc
import importlib
import logging
import pkgutil
import sys
from typing import Annotated

import typer

from pitwatch.cli import commands
from pitwatch.errors import InputError, PitwatchError

_TRAINING_PACKAGES = {"filelock", "jinja2", "nncf", "onnx", "onnxruntime", "safetensors", "torch"}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print("pitwatch", version("pitwatch"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    """Each module of `commands` has a function `command`, or a Typer `app` of subcommands."""
    app = typer.Typer(
        help="Train a detector, make it fast, and watch cameras with it.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=found.name)
        else:
            app.command(found.name)(module.command)
    return app


class _StderrHandler(logging.Handler):
    """Looks up stderr for each line, since a progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + self.format(record), file=sys.stderr, flush=True)


def _skip_last_collection() -> None:
    """It spends a third of a second on PyTorch. But without it, Triton prints a page of leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    atexit.register(_skip_last_collection)
    log = logging.getLogger("pitwatch")
    log.setLevel(logging.INFO)
    log.handlers = [_StderrHandler()]
    log.propagate = False
    try:
        build_app()(arguments, prog_name="pitwatch")
    except PitwatchError as error:
        log.error("%s", error)
        sys.exit(error.exit_status)
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_PACKAGES:
            raise
        log.error(
            "This needs the training extra: run `pip install '.[train]'` in pitwatch's folder. "
            "Without it, pitwatch runs .onnx models only."
        )
        sys.exit(InputError.exit_status)

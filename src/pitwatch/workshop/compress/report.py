"""One HTML file, with its pictures inside it, on what `compress` did."""

import base64
import platform
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import numpy as np

from pitwatch.boxes import Detections, Size
from pitwatch.drawing.colours import RED
from pitwatch.drawing.overlays import Mark, detection_marks
from pitwatch.drawing.plots import figure, line_colour
from pitwatch.drawing.sheets import Tile, contact_sheet
from pitwatch.evaluation.detections import Evaluation
from pitwatch.files import write_text
from pitwatch.images import read_image, write_image
from pitwatch.parallel import usable_cores
from pitwatch.workshop.compress.outcome import Outcome
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.pruning.report import draw_channels

_IMAGES_SHOWN, _LOST_WEIGHT = 8, 4
_INT8_FLAGS = ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8", "asimddp", "i8mm")


def write_report(
    path: Path,
    outcome: Outcome,
    models: tuple[Model, Model],
    evaluations: tuple[Evaluation, Evaluation],
    files: dict[str, Path],
) -> None:
    """The pairs are the parent and the result. `files` are named by what they are."""
    with TemporaryDirectory() as scratch:
        curve, channels, sheet = (Path(scratch, name) for name in ("a.png", "b.png", "c.jpg"))
        _plot_candidates(curve, outcome)
        draw_channels(models[0].network.graph, models[1].network.graph, channels)
        if tiles := list(_differences(*evaluations, outcome.chosen.threshold)):
            write_image(sheet, contact_sheet(tiles, columns=2, tile_size=Size(560, 420)))
        pictures = {
            name: base64.b64encode(file.read_bytes()).decode()
            for name, file in {"curve": curve, "channels": channels, "sheet": sheet}.items()
            if file.exists()
        }
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = pages.get_template("report.html").render(
        outcome=outcome, models=models, files=files, pictures=pictures, machine=_machine()
    )
    write_text(path, page)


def _plot_candidates(path: Path, outcome: Outcome) -> None:
    measure = "mAP50" if outcome.is_labelled else "Agreement"
    with figure(path, 7, 3.8) as drawing:
        axes = drawing.add_subplot(
            xlabel="INT8 latency on one thread, ms", ylabel=f"{measure} on the steering part"
        )
        for index, network in enumerate(dict.fromkeys(one.network for one in outcome.candidates)):
            own = [one for one in outcome.candidates if one.network == network]
            points = [one.latency_ms for one in own], [one.changes[0].after for one in own]
            axes.plot(*points, "o-", label=network, color=line_colour(index))
        mean = outcome.chosen.changes[0]
        axes.plot(outcome.chosen.latency_ms, mean.after, "ko", ms=14, mfc="none", label="chosen")
        axes.axhline(mean.before, color="grey", lw=1, label="float parent")
        if mean.allowed is not None:
            axes.axhline(mean.before - mean.allowed, color="grey", lw=1, ls="--", label="bound")
        axes.set_xlim(left=0)
        drawing.legend(loc="outside right upper")


def _differences(before: Evaluation, after: Evaluation, threshold: float) -> Iterator[Tile]:
    """Pairs of tiles. A label that only the parent finds counts most, and is marked in red."""
    weights: Counter[int] = Counter()
    lost: defaultdict[int, list[Mark]] = defaultdict(list)
    for name, old in before.matches.items():
        new = after.matches[name]
        was, now = old.missed_at(threshold), new.missed_at(threshold)
        for label in old.labels[now & ~was]:
            lost[int(label["image"])].append(Mark(label["box"], f"lost {name}", RED))
            weights[int(label["image"])] += _LOST_WEIGHT
        weights.update(old.labels["image"][was & ~now].tolist())
        false = [Counter(one.false_at(threshold)["image"].tolist()) for one in (old, new)]
        weights.update((false[1] - false[0]).keys())

    def marks(evaluation: Evaluation, image: int) -> list[Mark]:
        rows = evaluation.tables.detections
        rows = rows[(rows["image"] == image) & (rows["score"] >= np.float32(threshold))]
        found = Detections(rows["box"], rows["score"], rows["class_id"])
        return detection_marks(found, evaluation.tables.classes)

    for index, _ in weights.most_common(_IMAGES_SHOWN):
        image = read_image(path := before.tables.paths[index])
        yield Tile(image, f"Parent: {path.name}", marks(before, index))
        yield Tile(image, "Result", [*lost[index], *marks(after, index)])


def _machine() -> str:
    described = Path("/proc/cpuinfo").read_text()
    name = re.search(r"^model name\s*: (.+)$", described, re.MULTILINE)
    flags = [flag for flag in _INT8_FLAGS if flag in described.split()]
    return (
        f"{name[1] if name else platform.machine()} ({', '.join(flags) or 'no INT8 extensions'}), "
        f"{usable_cores()} usable cores, OpenVINO {version('openvino')}"
    )

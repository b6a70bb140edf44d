"""Every pruning criterion at several depths, with one recovery. Run it again to resume.

It prints a table, and draws mAP against latency. With no options it uses `ppe`; for another set,
such as DsLMF+, give --data and a --model trained on it.
"""

import argparse
import json
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path
from statistics import mean

import numpy as np
import torch

from benchmarks.common import PEER_SCRIPTS, print_markdown, run_timed, shared_folder, two_class_copy
from pitwatch.boxes import Size
from pitwatch.drawing.plots import figure, line_colour
from pitwatch.files import write_text
from pitwatch.inference import Detector
from pitwatch.inference.timing import measure
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.pruning import RECOVERY, Plan, cut_once, model_and_data, prune_model
from pitwatch.workshop.pruning.criteria import CRITERIA
from pitwatch.workshop.pruning.widths import at_the_limit, by_threshold, ratio_limit
from pitwatch.workshop.training.hardware import training_hardware
from pitwatch.workshop.training.loop import fit
from pitwatch.workshop.training.validation import validate

PEER = "torch-pruning"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peer", type=Path, help="a python with ultralytics and torch-pruning")
    parser.add_argument("--criteria", nargs="*", default=list(CRITERIA))
    parser.add_argument("--flops", type=float, nargs="+", default=[0.8, 0.6, 0.4])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--size", type=int, default=192)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("out/pruning-criteria"))
    arguments = parser.parse_args()
    arguments.work = arguments.work.resolve()
    arguments.flops.sort(reverse=True)
    arguments.model = arguments.model or shared_folder() / "weights/ppe-yolov8n.pt"
    arguments.data = arguments.data or two_class_copy(
        shared_folder() / "data/ppe", arguments.work / "ppe"
    )
    return arguments


class Comparison:
    def __init__(self, given):
        self.given, self.size = given, Size(given.size, given.size)
        # With no validation the last epoch is kept, so nothing is chosen on the scored images.
        recovery = replace(RECOVERY, epochs=given.epochs, size=self.size, validate=False)
        # P_limit differs between criteria, and would leave them with no depth in common.
        self.plan = Plan(flops=given.flops[0], recovery=recovery, past_limit=True)
        self.parent, self.dataset = model_and_data(given.model, [given.data], self.plan, None, None)

    def load(self, path):
        return load_model(Path(path)).changed(size=self.size)

    def scored(self, model):
        return 100 * validate(model, self.dataset.val, self.dataset.classes).map50

    def row(self, path):
        model = self.load(path)
        flops = model.info.flops_per_pixel / self.parent.info.flops_per_pixel
        figures = {"flops": flops, "parameters": model.info.parameters, "map50": self.scored(model)}
        return {"path": str(path), **figures}

    def rows(self, name, seed):
        """One for each depth."""
        given = self.given
        folder = given.work / f"{name}-{given.size}-{seed}"
        record = folder / f"{given.epochs}-{'-'.join(map(str, given.flops))}.json"
        if not record.exists():
            rows = self._peers(seed, folder) if name == PEER else self._ours(name, seed, folder)
            write_text(record, json.dumps(list(rows)))
        rows = json.loads(record.read_text())
        print(name, "seed", seed, [round(row["map50"], 1) for row in rows], flush=True)
        return [{"criterion": name, "depth": depth, **row} for depth, row in enumerate(rows)]

    def _ours(self, name, seed, folder):
        """As `prune` does, but scoring once for all depths."""
        recovery, criterion = replace(self.plan.recovery, seed=seed), CRITERIA[name]
        plan = replace(self.plan, criterion=name, recovery=recovery)
        target, facts = plan.target_for(self.parent), {}
        with training_hardware() as hardware:
            study = plan.study(self.dataset, hardware, folder / "scores.safetensors")
            model = criterion.prepare(self.parent, study)
            scores = criterion.score(model, target.scored, study)
        if criterion.widths is by_threshold:
            least = target.reached_by(target.graph_with(target.original, at_the_limit(scores)))
            spread = np.quantile(torch.cat(list(scores.values())).numpy(), [0.1, 0.9]).tolist()
            facts = {"limit": ratio_limit(scores), "least": least, "spread": spread}
        for flops in self.given.flops:
            path = folder / f"{flops}-{recovery.epochs}.safetensors"
            cut = cut_once(model, criterion, scores, replace(target, value=flops))
            if criterion.repeats:
                prune_model(model, self.dataset, path, replace(plan, flops=flops))
            else:
                fit(cut, self.dataset, recovery, path, f"Pruned by {name}")
            yield {**self.row(path), "before": self.scored(cut), **facts}

    def _peers(self, seed, folder):
        given = self.given
        for flops in given.flops:
            out = folder / f"{flops}-{given.epochs}"
            path = folder / f"{out.name}.pt"
            if not path.exists():
                script = PEER_SCRIPTS / "torch_pruning_cut.py"
                settings = (flops, given.size, given.epochs, seed, out)
                run_timed(given.peer, script, given.model, given.data, *settings)
                (out / "run/weights/last.pt").rename(path)
            yield self.row(path)

    def time(self, rows):
        models = (self.load(row["path"]) for row in rows)
        detectors = [Detector(engine_of(to_onnx(one), threads=1), one.info) for one in models]
        for row, speed in zip(rows, measure(detectors, 0.5), strict=True):
            row["ms"] = speed.latency_ms


def by_seed(rows, key, form="{:.1f}"):
    return ", ".join(form.format(row[key]) for row in rows if key in row)


def print_tables(cells):
    header = ("Criterion", "FLOPs kept", "Parameters, M", "ms", "mAP50 as cut", "After recovery")
    body = [
        (
            rows[0]["criterion"],
            f"{mean(row['flops'] for row in rows):.2f}",
            f"{mean(row['parameters'] for row in rows) / 1e6:.2f}",
            f"{mean(row['ms'] for row in rows):.1f}",
            *(by_seed(rows, key) for key in ("before", "map50")),
        )
        for rows in cells
    ]
    print_markdown(header, body)
    print()
    limits = [
        (
            rows[0]["criterion"],
            by_seed(rows, "spread", "{0[0]:.2f} to {0[1]:.2f}"),
            *(by_seed(rows, key, "{:.2f}") for key in ("limit", "least")),
        )
        for rows in cells
        if "limit" in rows[0] and not rows[0]["depth"]
    ]
    print_markdown(("Criterion", "Middle 80% of scores", "P_limit", "FLOPs kept there"), limits)


def draw(cells, path):
    with figure(path, 8, 5) as drawing:
        axes = drawing.add_subplot(xlabel="Latency in float on one thread, ms", ylabel="mAP50")
        for index, (name, line) in enumerate(groupby(cells, lambda rows: rows[0]["criterion"])):
            points = [[mean(row[key] for row in rows) for key in ("ms", "map50")] for rows in line]
            style = "*" if name == "uncut" else "o-" if index <= 5 else "s--"
            axes.plot(*zip(*points, strict=True), style, label=name, color=line_colour(index))
        axes.legend(ncols=2)


def main():
    given = parse_arguments()
    comparison = Comparison(given)
    names = ["uncut", *given.criteria, *[PEER] * bool(given.peer)]
    rows = [{"criterion": "uncut", "depth": 0, **comparison.row(given.model)}]
    for seed, name in product(given.seeds, names[1:]):
        rows += comparison.rows(name, seed)
    comparison.time(rows)

    def cell(row):
        return names.index(row["criterion"]), row["depth"]

    cells = [list(same) for _, same in groupby(sorted(rows, key=cell), cell)]
    print_tables(cells)
    draw(cells, given.work / "criteria.png")


if __name__ == "__main__":
    main()

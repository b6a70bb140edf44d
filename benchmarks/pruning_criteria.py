"""Every pruning criterion at several depths, with one recovery. Run it again to resume.

It prints a table, and draws mAP against latency. With no options it uses `ppe`; for another set,
such as DsLMF+, give --data and a --model trained on it.
"""

import argparse
import json
import shutil
import statistics
import subprocess
from itertools import product
from pathlib import Path

from benchmarks.common import (
    PEER_SCRIPTS,
    PITWATCH,
    evaluate,
    print_markdown,
    run_timed,
    shared_folder,
    two_class_copy,
)
from pitwatch.drawing.plots import figure, line_colour
from pitwatch.workshop.pruning.criteria import CRITERIA

PEER = "torch-pruning"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peer", type=Path, help="a python with ultralytics and torch-pruning")
    parser.add_argument("--criteria", nargs="+", default=list(CRITERIA))
    parser.add_argument("--flops", type=float, nargs="+", default=[0.75, 0.55, 0.4])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--size", default="192")
    parser.add_argument("--epochs", default="3")
    parser.add_argument("--work", type=Path, default=Path("out/pruning-criteria"))
    arguments = parser.parse_args()
    arguments.work = arguments.work.resolve()
    arguments.model = arguments.model or shared_folder() / "weights/ppe-yolov8n.pt"
    arguments.data = arguments.data or two_class_copy(
        shared_folder() / "data/ppe", arguments.work / "ppe"
    )
    return arguments


def pruned(given, criterion, flops, seed):
    """The model's path, or None if the criterion cannot cut that deep."""
    folder = given.work / f"{criterion}-{given.size}-{seed}"
    model = folder / f"{flops}-{given.epochs}.safetensors"
    if criterion == PEER:
        out, model = model.with_suffix(""), model.with_suffix(".pt")
        if not model.exists():
            settings = (flops, given.size, given.epochs, seed, out)
            script = PEER_SCRIPTS / "torch_pruning_cut.py"
            run_timed(given.peer, script, given.model, given.data, *settings)
            (out / "run/weights/best.pt").rename(model)
    elif not model.exists():
        run = model.with_suffix(".run")
        run.mkdir(parents=True, exist_ok=True)
        for stage in folder.glob("*.run/stage-*.safetensors"):  # every depth has the same scores
            if not (run / stage.name).exists():
                shutil.copy(stage, run)
        command = (
            *(*PITWATCH, "prune", given.model, "--data", given.data, "-o", model),
            *("--criterion", criterion, "--flops", flops, "--seed", seed),
            *("--size", given.size, "--epochs", given.epochs),
        )
        ran = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if "P_limit" in ran.stderr:
            return None
        if ran.returncode:
            raise SystemExit(ran.stderr)
    return model


def main():
    given = parse_arguments()
    models = {("uncut", 1.0): [given.model]}
    criteria = [*given.criteria, *[PEER] * bool(given.peer)]
    for seed, criterion, flops in product(given.seeds, criteria, given.flops):
        print(criterion, flops, "seed", seed, flush=True)
        if model := pruned(given, criterion, flops, seed):
            models.setdefault((criterion, flops), []).append(model)

    paths = [path for by_seed in models.values() for path in by_seed]
    options = ("--size", given.size, "--threads", 1, "--seconds", 1, "--json")
    timed = json.loads(run_timed(*PITWATCH, "bench", *paths, *options).output)["models"]
    latency = {path: row["latency_ms"] for path, row in zip(paths, timed, strict=True)}
    rows, lines = [], {}
    for (criterion, flops), by_seed in models.items():
        scores = [100 * evaluate(m, given.data, "--size", given.size)["map50"] for m in by_seed]
        ms = statistics.mean(latency[model] for model in by_seed)
        rows.append((criterion, flops, f"{ms:.1f}", ", ".join(f"{one:.1f}" for one in scores)))
        lines.setdefault(criterion, []).append((ms, statistics.mean(scores)))
    print_markdown(("Criterion", "FLOPs kept", "Latency, ms", "mAP50, by seed"), rows)
    with figure(given.work / "criteria.png", 7, 4.5) as drawing:
        axes = drawing.add_subplot(xlabel="Latency in float on one thread, ms", ylabel="mAP50")
        for index, (criterion, points) in enumerate(lines.items()):
            axes.plot(*zip(*points, strict=True), "o-", label=criterion, color=line_colour(index))
        axes.legend()


if __name__ == "__main__":
    main()

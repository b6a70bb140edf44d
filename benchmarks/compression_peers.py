"""What a user would try in place of `compress`, each trained once and kept in a work folder."""

import json

from benchmarks.common import PEER_SCRIPTS, run_timed

SIZE = 320
# Each depth's epochs take about half an hour of one core without bf16.
TORCH_PRUNING_EPOCHS = {0.5: 20}
YOLO26_EPOCHS = 10


def once(folder, *command):
    """Run a command unless it has finished before. Returns the CPU minutes that it took."""
    record = folder / "cpu-minutes.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(run_timed(*command).cpu_seconds / 60))
    return json.loads(record.read_text())


def torch_pruned(peer, weights, data, work, flops):
    folder = work / f"torch-pruning-{flops}"
    settings = (flops, SIZE, TORCH_PRUNING_EPOCHS[flops], 0, folder)
    minutes = once(folder, peer, PEER_SCRIPTS / "torch_pruning_cut.py", weights, data, *settings)
    return folder / "run/weights/best.pt", minutes


def yolo26n(peer, weights, data, work):
    folder = work / "yolo26n"
    minutes = once(
        folder, peer, PEER_SCRIPTS / "train.py", weights, data, SIZE, YOLO26_EPOCHS, folder
    )
    return folder / "run/weights/best.pt", minutes

import json

import numpy as np
import pytest

from pitwatch.anchors import fit_anchors, read_anchors, shapes
from pitwatch.anchors.fitting import fit_sizes, fitness
from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from pitwatch.images import read_image, write_image

# At 640x640 these 200x100 images become 640x320.
ROWS = "0 .5 .5 .1 .6\n1 .5 .5 .05 .1\n1 .5 .5 .025 .05\n1 .5 .5 .003 .003\n"
SIZES = [[16, 16], [32, 32], [64, 192]]


@pytest.fixture
def data(tmp_path):
    root = tmp_path / "data"
    for name in ("train/a", "train/b", "train/c", "val/d"):
        write_image(root / f"images/{name}.png", np.zeros((100, 200, 3), np.uint8))
        labels = root / f"labels/{name}.txt"
        labels.parent.mkdir(parents=True, exist_ok=True)
        labels.write_text(ROWS if "train" in name else "0 .5 .5 .9 .9")
    names = "names: [person, 安全帽]"
    (root / "data.yaml").write_text(f"train: images/train\nval: images/val\n{names}", "utf-8")
    return root


def test_fitness_is_the_mean_of_each_boxs_best_match_on_its_worse_side():
    anchors, sizes = np.float32([[10, 10], [40, 80]]), np.float32([[10, 10], [8, 20], [40, 100]])
    assert fitness(anchors, sizes) == pytest.approx((1 + 0.5 + 0.8) / 3)


def test_clusters_are_found_and_sorted_by_area():
    centres = np.float32([[12, 14], [90, 30], [40, 110], [300, 200]])
    noise = np.random.default_rng(0).normal(1, 0.03, (400, 2)).astype(np.float32)
    assert fit_sizes(np.tile(centres, (100, 1)) * noise, 4, 0).anchors == pytest.approx(
        centres, 0.03
    )


def test_mutations_improve_on_kmeans_and_a_seed_repeats_them():
    sizes = np.random.default_rng(0).lognormal(3.5, 0.9, (500, 2)).astype(np.float32)
    first, again, other = (fit_sizes(sizes, 9, seed) for seed in (1, 1, 2))
    assert first.fitness > first.kmeans_fitness + 0.03
    assert first.anchors.tolist() == again.anchors.tolist() != other.anchors.tolist()


def test_boxes_are_scaled_with_their_image(data):
    samples = load_dataset([data]).train
    assert fit_anchors(samples, Size(640, 640), 3).tolist() == SIZES
    assert (fit_anchors(samples, Size(640, 160), 3) * 2).tolist() == SIZES


def test_only_so_many_images_of_a_large_set_are_measured(data, monkeypatch):
    monkeypatch.setattr(shapes, "MAX_IMAGES", 2)
    measured = shapes.measure_shapes(load_dataset([data]).train, Size(640, 640))
    assert (measured.images, len(measured.sizes)) == (2, 6)


@pytest.mark.filterwarnings("error")
def test_the_command_gives_figures_a_file_and_a_plot(cli, data, tmp_path):
    path, plot = tmp_path / "anchors.yaml", tmp_path / "anchors.png"
    summary = json.loads(
        cli("anchors", data, "--count", 3, "-o", path, "--plot", plot, "--json").out
    )
    assert (summary["anchors"], summary["boxes"], summary["too_small"]) == (SIZES, 9, 3)
    assert summary["fitness"] == pytest.approx(1)
    ratios = {name: own["median"] for name, own in summary["aspect_ratios"].items()}
    assert ratios == {"person": 3, "安全帽": 1}
    assert read_anchors(path).sizes.tolist() == SIZES
    assert read_image(plot).std() > 10


def test_the_table_holds_only_the_chosen_classes(cli, data):
    out = cli("anchors", data, "--classes", "person", "--count", 1, "--size", 320).out
    assert "1 32.0 96.0" in " ".join(out.split())
    assert "安全帽" not in out


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [("--count", 4, "have 3"), ("--count", 65, "1 to 64"), ("--plot", "plot.txt", ".png")],
)
def test_a_mistake_writes_nothing(cli, data, tmp_path, option, value, message):
    outcome = cli("anchors", data, "--count", 3, option, value, "-o", tmp_path / "anchors.yaml")
    assert (outcome.status, message in outcome.err) == (2, True)
    assert list(tmp_path.iterdir()) == [data]

import json

import numpy as np
import pytest

from pitwatch.drawing.colours import RED
from pitwatch.images import read_image, write_image
from tests.support.blob_model import write_blob_model
from tests.support.coco_reference import reference_aps, xywh


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "blob.onnx"
    return write_blob_model(path, classes=("person", "安全帽 $x^$", "dog"))


@pytest.fixture
def data(tmp_path):
    """The model finds the person in each lit image but not in the dark one, and every helmet."""
    root = tmp_path / "data"
    for index, name in enumerate(["train/a", "val/lit/b", "val/lit/c", "val/dark/d"]):
        image = np.random.default_rng(index).integers(0, 60, (120, 160, 3), np.uint8)
        image[30:90, 40:80] = (0, 0, 70 if "dark" in name else 255)
        image[12:36, 104:136] = (0, 255, 0)
        write_image(root / f"images/{name}.png", image)
        labels = root / f"labels/{name}.txt"
        labels.parent.mkdir(parents=True, exist_ok=True)
        labels.write_text("1 0.375 0.5 0.25 0.5\n0 0.75 0.2 0.2 0.2\n2 0.1 0.1 0.1 0.1\n")
    names = "names: ['安全帽 $x^$', person, vest]"
    (root / "data.yaml").write_text(f"train: images/train\nval: images/val\n{names}", "utf-8")
    return root


def test_the_report_holds_the_figures_and_pictures(cli, model, data, tmp_path):
    folder = tmp_path / "report"
    outcome = cli("eval", model, "--data", data, "--json", "--report", folder)
    summary = json.loads(outcome.out)
    assert summary["map50"] == pytest.approx((1 + 67 / 101) / 2)
    assert summary["per_class"]["person"]["recall"] == pytest.approx(2 / 3)
    assert summary["left_out"] == {
        "not_in_model": ["vest"],
        "not_in_data": ["dog"],
        "no_labels": [],
    }
    assert [own["recall"] for own in summary["per_folder"].values()] == [0.5, 1]
    assert summary["confusion"]["counts"] == [[3, 0, 0], [0, 2, 1], [0, 0, 0]]

    names = sorted(path.name for path in folder.iterdir())
    assert names == ["confusion.png", "curves.png", "misses.jpg", "summary.json"]
    assert json.loads((folder / "summary.json").read_bytes()) == summary
    assert (abs(read_image(folder / "misses.jpg") - np.int16(RED)).max(axis=2) < 30).sum() > 200


def test_the_table_names_classes_folders_and_what_was_left_out(cli, model, data):
    outcome = cli("eval", model, "--data", data)
    assert "person 3 0.663 0.663 1.000 0.667" in " ".join(outcome.out.split())
    assert "dark" in outcome.out
    assert "mAP50 0.832" in outcome.out
    assert "the model does not have them: vest" in outcome.err


def test_conf_moves_recall_but_not_map(cli, model, data):
    arguments = ("--classes", "person", "--conf", "0.95", "--split", "all", "--json")
    summary = json.loads(cli("eval", model, "--data", data, *arguments).out)
    assert (summary["images"], list(summary["per_class"])) == (4, ["person"])
    assert (summary["map50"], summary["per_class"]["person"]["recall"]) == (
        pytest.approx(76 / 101),
        0,
    )


def test_an_alias_joins_the_names_of_one_class(cli, data, tmp_path):
    model = write_blob_model(tmp_path / "miner.onnx", classes=("miner",))
    refusal = cli("eval", model, "--data", data)
    assert (refusal.status, "no class in common" in refusal.err) == (2, True)
    outcome = cli("eval", model, "--data", data, "--alias", "person=miner", "--json")
    assert json.loads(outcome.out)["map50"] == pytest.approx(67 / 101)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--classes", "persn", "Did you mean 'person'?"),
        ("--classes", "vest", "model has no class 'vest'"),
        ("--classes", "dog", "'dog'"),
        ("--split", "vall", "Did you mean 'val'?"),
        ("--split", "test", "no test part"),
    ],
)
def test_a_mistake_gets_one_message_and_no_report(cli, model, data, option, value, message):
    outcome = cli("eval", model, "--data", data, option, value, "--report", data / "report")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not (data / "report").exists()


def test_a_damaged_image_stops_the_evaluation(cli, model, data, tmp_path):
    path = data / "images/val/lit/c.png"
    path.write_bytes(path.read_bytes()[:2000])
    outcome = cli("eval", model, "--data", data, "--report", tmp_path / "report")
    assert (outcome.status, "c.png" in outcome.err) == (2, True)
    assert not list(tmp_path.glob("report/*"))


def test_eval_agrees_with_pycocotools_on_what_detect_writes(cli, shared, yolov8n_onnx, tmp_path):
    coco, lines, size = shared / "data/coco50", tmp_path / "found.jsonl", ("--size", 320)
    cli(
        "detect",
        coco / "val2017",
        "--model",
        yolov8n_onnx,
        *size,
        "--conf",
        0.001,
        "--jsonl",
        lines,
    )
    document = json.loads((coco / "annotations/instances_val2017.json").read_bytes())
    images = {image["file_name"]: image["id"] for image in document["images"]}
    categories = {category["name"]: category["id"] for category in document["categories"]}
    results = [
        {
            "image_id": images[frame["source"].rpartition("/")[2]],
            "category_id": categories[found["class"]],
            "bbox": xywh(found["box"]),
            "score": found["score"],
        }
        for frame in map(json.loads, lines.read_text().splitlines())
        for found in frame["detections"]
    ]
    expected = reference_aps(document, results)

    summary = json.loads(cli("eval", yolov8n_onnx, "--data", coco, *size, "--json").out)
    assert summary["map50"] > 0.3
    means = tuple(np.mean(list(expected.values()), axis=0))
    assert (summary["map50"], summary["map50_95"]) == pytest.approx(means, abs=0.001)
    assert {
        name: (own["map50"], own["map50_95"]) for name, own in summary["per_class"].items()
    } == {name: pytest.approx(aps, abs=0.001) for name, aps in expected.items()}

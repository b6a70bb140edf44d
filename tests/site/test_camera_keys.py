from dataclasses import replace

import pytest

from pitwatch.api import open_detector
from pitwatch.errors import InputError
from pitwatch.inference.info import SelfCheck
from pitwatch.monitor.runtime.loading import load_setup
from tests.support.blob_model import write_blob_model

ZONES = "    zones:"


@pytest.mark.parametrize(
    ("typed", "read"),
    [("off", "off"), ("false", "off"), ("Auto", "auto"), ("2,8", "2,8"), ("[2, 8]", "2,8")],
)
def test_lighting_as_people_type_it(load, typed, read):
    camera = load(ZONES, f"    lighting: {typed}\n{ZONES}").cameras["tail"]
    assert str(camera.lighting_asked) == read


def test_only_a_camera_that_guards_nothing_leaves_the_lighting_to_the_model(load):
    guard = load().cameras["tail"]
    assert str(guard.lighting_asked) == "off"
    assert guard.model_copy(update={"zones": {}}).lighting_asked is None


@pytest.mark.parametrize(
    ("line", "remedy"),
    [("crop: no", "true or false"), ("decoder: cude", "'cuda'"), ("lighting: bright", "CLIP,GRID")],
)
def test_a_mistyped_value_is_refused_with_its_line(refusal, line, remedy):
    message = refusal(ZONES, f"    {line}\n{ZONES}")
    assert "line 5" in message
    assert remedy in message


def test_a_model_that_fails_its_self_check_may_not_watch(load, tmp_path):
    def open_miscomputing(*arguments):
        detector = open_detector(*arguments)
        detector.info = replace(detector.info, self_check=SelfCheck(answers=(0,) * 96, tolerance=1))
        return detector

    write_blob_model(tmp_path / "small.onnx")
    with pytest.raises(InputError, match=r"line 1: model: .* gives other answers"):
        load_setup(load(), open_miscomputing)

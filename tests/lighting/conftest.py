import pytest

from tests.support.light_meter import write_light_meter


@pytest.fixture(scope="module")
def meter(tmp_path_factory):
    return write_light_meter(tmp_path_factory.mktemp("meter") / "meter.onnx")

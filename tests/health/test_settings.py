import pytest

from pitwatch.errors import InputError
from pitwatch.monitor.site import load_site


def load_health(tmp_path, text):
    path = tmp_path / "site.yaml"
    path.write_text(
        f"model: m.onnx\ncameras:\n  tail:\n    source: rtsp://192.0.2.20/a\n    health: {text}\n"
    )
    return load_site(path).cameras["tail"].health


def test_a_region_is_written_like_a_zone(tmp_path):
    as_text = load_health(tmp_path, '{must_change: {points: "0.8,0.8 0.9,0.8 0.9,1"}}')
    as_list = load_health(tmp_path, "{must_change: {points: [[0.8, 0.8], [0.9, 0.8], [0.9, 1]]}}")
    assert as_text == as_list


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{must_change: {points: [[600, 40], [640, 40], [640, 80]]}}", "divide pixels"),
        ("{must_change: {points: [[0, 0], [0.5, 0.5], [1, 1]]}}", "no area"),
        ("{fixed_veiw: false}", "fixed_view"),
        ("{offline_after: 600}", "offline_after"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"5.*{message}"):
        load_health(tmp_path, text)

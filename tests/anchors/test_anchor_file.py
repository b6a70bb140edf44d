import numpy as np
import pytest

from pitwatch.anchors import Anchors, read_anchors, write_anchors
from pitwatch.boxes import Size
from pitwatch.errors import InputError


def read(tmp_path, text):
    path = tmp_path / "anchors.yaml"
    path.write_bytes(text.encode())
    return read_anchors(path)


def test_what_is_written_is_read_back(tmp_path):
    written = Anchors(np.float32([[10.3, 13], [116, 1090.7]]), Size(640, 480))
    write_anchors(tmp_path / "anchors.yaml", written)
    anchors = read_anchors(tmp_path / "anchors.yaml")
    assert (anchors.sizes.tolist(), anchors.input_size) == (written.sizes.tolist(), (640, 480))


def test_a_typed_file_is_sorted_and_scales_to_another_input(tmp_path):
    anchors = read(tmp_path, "\ufeffsize: 640\r\nanchors: [[30,60], ['10', 12.5]]  # mine\r\n")
    assert anchors.sizes.tolist() == [[10, 12.5], [30, 60]]
    assert anchors.at(Size(320, 240)).tolist() == [[5, 6.25], [15, 30]]


@pytest.mark.parametrize(
    "row", ["[10]", "[10,5, 12]", "10 12", "[0.1, 0.2]", "[.nan, 9]", "[true, 9]", "[a, 9]", ""]
)
def test_a_bad_anchor_is_named_by_line(tmp_path, row):
    with pytest.raises(InputError, match=r"anchors.yaml, line [45]: an anchor is"):
        read(tmp_path, f"size: 640\nanchors:\n  - [5, 5]\n  - {row}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'anchors' key"),
        ("anchors: [[5, 5]]", "as in 'size: 640'"),
        ("anchors: [[5, 5]]\nsize: big", "line 2: 'big' is not a size"),
        ("anchors: [[5, 5]]\nsise: 640", "line 2: unknown key 'sise'. Did you mean 'size'"),
        ("size: 640\nanchors: []", "line 2: 'anchors' must list"),
        ("format: 2\nanchors: [[5, 5]]", "line 1: .* Upgrade"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)

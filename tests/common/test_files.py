import resource
import stat

import pytest

from pitwatch.errors import InputError
from pitwatch.files import atomic_path, read_text, require_file, sha256, write_bytes, write_text


def test_what_cannot_be_looked_at_is_not_called_absent(tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")  # as a locked folder, but for root too
    with pytest.raises(InputError, match=r"Cannot read the model.*symbolic links"):
        require_file(loop / "site.onnx", "model")


def test_a_bom_and_line_ends_make_no_difference(tmp_path):
    path = tmp_path / "names.txt"
    path.write_bytes("\ufeff矿工\r\nhelmet\rvest\n".encode())
    assert read_text(path, 100) == "矿工\nhelmet\nvest\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [("矿工".encode("gbk"), "not UTF-8"), (b"a" * 101, "limit of 100 bytes"), (None, "No such")],
)
def test_text_that_cannot_be_read_is_named(tmp_path, content, message):
    path = tmp_path / "names.txt"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"names.txt.*{message}"):
        read_text(path, 100)


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "does not exist"), (".", "not a file"), ("n" * 300, "too long")]
)
def test_what_is_not_a_file_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=f"model .*{message}"):
        require_file(tmp_path / name, "model")


def test_writing_makes_folders_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "new/abc.txt"
    write_text(path, "abc")
    assert list(path.parent.iterdir()) == [path]
    assert sha256(path).startswith("ba7816bf8f01cfea")


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_text("old")
    with atomic_path(path) as scratch:
        scratch.write_text("new")
        assert (path.read_text(), scratch.suffix) == ("old", ".onnx")
    assert path.read_text() == "new"


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "model.onnx"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_write_that_runs_out_of_room_keeps_the_old_file(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(InputError, match=r"Cannot write .*model.onnx: File too large"):
            write_bytes(path, bytes(2 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "site.yaml"
    path.touch(0o600)
    write_text(path, "new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", [".", "file/below", "n" * 300])
def test_a_path_that_cannot_be_written_is_refused_before_the_work(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"), atomic_path(tmp_path / name):
        pytest.fail("the work began")

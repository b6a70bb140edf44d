import codecs
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitwatch.errors import InputError, PitwatchError
from pitwatch.monitor.site import load_site
from pitwatch.web.zone_file import ZoneFile

SITE = """\
# North belt
model:   model.onnx   # retrained in May
cameras:
    tail:
        source: "rtsp://admin:${TAIL_PASSWORD}@127.0.0.1/stream"
        zones:
            # Agreed with the deputy
            belt:
                rule: intrusion   # people only
                points:
                    - [0.1, 0.5]  # by the drum
                    - [0.6, 0.5]
                    - [0.6, 1]
                # severity: critical
            "#2": {rule: intrusion, points: "0,0 1,0 1,1", clear_after: 5}  # 巷道

    # No zones yet
    01:
        source: rtsp://127.0.0.1/other
    head: {source: rtsp://127.0.0.1/head, zones: {}}
# The end"""
TRIANGLE = {"rule": "intrusion", "points": [[0.2, 0.2], [0.9, 0.2], [0.9, 0.9]]}


class Editor:
    def __init__(self, folder, content=SITE):
        self.path, self.notes, self.refusal = folder / "site.yaml", [], None
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.file = ZoneFile(self.path, self)

    def facts(self):
        return SimpleNamespace(site_hash="", classes=("person", "large coal"))

    def reload(self):
        if self.refusal:
            raise InputError(self.refusal)

    def note(self, *note):
        self.notes.append(note)

    def save(self, camera, name, zone):
        return self.file.change(self.file.read().revision, camera, name, zone, "ann").cameras

    def text(self):
        return self.path.read_text(encoding="utf-8")


def comments(text):
    return sorted(re.findall(r"(?m)(?:^| )(# .*)", text))


def test_only_the_changed_value_is_written(tmp_path):
    editor = Editor(tmp_path)
    zone = editor.file.read().cameras["tail"]["#2"]
    editor.save("tail", "#2", zone | {"clear_after": 3})
    assert editor.text() == SITE.replace("clear_after: 5", "clear_after: 3")
    assert editor.notes == [("zone_edited", "by ann: clear_after from 5.0 to 3", "tail", "#2")]


def test_a_new_zone_reads_as_if_typed(tmp_path):
    editor = Editor(tmp_path)
    editor.save("tail", "gate", TRIANGLE)
    added = "gate:\n  rule: intrusion\n  points: [[0.2, 0.2], [0.9, 0.2], [0.9, 0.9]]\n"
    indented = "".join(" " * 12 + line for line in added.splitlines(keepends=True))
    assert editor.text() == SITE.replace("巷道\n", f"巷道\n{indented}")


names = st.sampled_from(
    ["belt", "#2", "<img onerror=x>", "=1+1", "../x", "no", "007", "a: b", "皮带", "*a", "<<", '"']
)
zones = st.none() | st.sampled_from(
    [
        TRIANGLE,
        TRIANGLE | {"severity": "info", "classes": ["person", "large coal"]},
        {"rule": "line_crossing", "points": [[0, 0.5], [1, 0.5]], "inward": "up"},
        {"rule": "object_in_zone", "classes": ["large coal"], "min_size": 0.00001},
    ]
)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from(["tail", "01", "head"]), names, zones), max_size=5))
def test_any_edits_keep_every_comment_and_every_other_zone(tmp_path_factory, edits):
    editor = Editor(tmp_path_factory.mktemp("site"))
    expected = editor.file.read().cameras
    for camera, name, zone in [("tail", "belt", TRIANGLE), *edits]:
        if zone or expected[camera].pop(name, None):
            expected[camera] |= {name: zone} if zone else {}
            assert editor.save(camera, name, zone) == expected
    assert comments(editor.text()) == comments(SITE)
    assert "${TAIL_PASSWORD}" in editor.text()


def test_the_last_zone_can_go_and_another_come(tmp_path):
    editor = Editor(tmp_path)
    editor.save("tail", "#2", None)
    assert editor.save("tail", "belt", None)["tail"] == {}
    assert editor.save("tail", "new", TRIANGLE)["tail"] == {"new": TRIANGLE}
    assert comments(editor.text()) == comments(SITE)


def test_line_ends_mark_mode_and_link_are_kept(tmp_path):
    editor = Editor(tmp_path, codecs.BOM_UTF8 + SITE.replace("\n", "\r\n").encode())
    real = editor.path.rename(tmp_path / "real.yaml")
    real.chmod(0o600)
    editor.path.symlink_to(real)
    editor.save("01", "gate", TRIANGLE)
    saved = real.read_bytes()
    assert saved.startswith(codecs.BOM_UTF8)
    assert saved.count(b"\n") == saved.count(b"\r\n") > SITE.count("\n")
    assert editor.path.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


def test_json_stays_json(tmp_path):
    site = {"model": "m.onnx", "cameras": {"tail": {"source": "rtsp://127.0.0.1/s"}}}
    editor = Editor(tmp_path, json.dumps(site, indent=2))
    editor.save("tail", "gate", TRIANGLE)
    assert json.loads(editor.text())["cameras"]["tail"]["zones"] == {"gate": TRIANGLE}


def test_of_people_who_save_at_once_only_one_succeeds(tmp_path):
    editor = Editor(tmp_path)
    revision = editor.file.read().revision

    def save(number):
        with suppress(PitwatchError):
            return editor.file.change(revision, "head", f"zone {number}", TRIANGLE, "ann")

    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(save, range(4)))) == 1
    assert len(load_site(editor.path, passwords=False).cameras["head"].zones) == 1


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        (TRIANGLE | {"points": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "crosses itself"),
        (TRIANGLE | {"classes": ["persn"]}, "Did you mean 'person'"),
        (TRIANGLE | {"stops": ["crusher"]}, "unknown machine"),
        (TRIANGLE | {"points": [[[[1]]]]}, "a word, a number or a list"),
        (TRIANGLE | {"<<": {"rule": "x"}}, "a word, a number or a list"),
        (TRIANGLE | {"armed_by": "x\nmodel: other.onnx"}, "printable"),
        (TRIANGLE | {"armed_by": "\ud800"}, "a word, a number or a list|YAML"),
        ({}, "needs the key 'rule'"),
    ],
)
def test_a_bad_zone_changes_nothing(tmp_path, zone, message):
    editor = Editor(tmp_path)
    with pytest.raises(InputError, match=message):
        editor.save("tail", "gate", zone)
    assert editor.text() == SITE


def test_a_refused_reload_puts_the_file_back(tmp_path):
    editor = Editor(tmp_path)
    editor.refusal = "The model is damaged."
    with pytest.raises(InputError, match="damaged"):
        editor.save("tail", "gate", TRIANGLE)
    assert (editor.text(), editor.notes) == (SITE, [])


@pytest.mark.parametrize("camera", ["a", "b"])
def test_a_zone_shared_by_an_anchor_is_left_to_a_text_editor(tmp_path, camera):
    site = """model: m.onnx
cameras:
  a: {source: rtsp://127.0.0.1/a, zones: &both {belt: {rule: intrusion, points: "0,0 1,0 1,1"}}}
  b: {source: rtsp://127.0.0.1/b, zones: *both}
"""
    editor = Editor(tmp_path, site)
    with pytest.raises(InputError, match="anchor"):
        editor.save(camera, "belt", TRIANGLE)
    assert editor.text() == site

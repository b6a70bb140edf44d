import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitwatch.errors import InputError
from pitwatch.monitor.site import Site, load_site, parse_site, site_for_source
from pitwatch.monitor.site.example import write_example
from pitwatch.monitor.site.schema import Camera
from pitwatch.monitor.site.zones import RULES

POINTS = "[[0.1, 0.5], [0.6, 0.5], [0.6, 1], [0.1, 1]]"
STOPS = "stops: conveyor"
SOURCE = "rtsp://192.0.2.20/stream"
DOCS = Path(__file__).parents[2] / "docs"


def also(setting):
    return STOPS, f"{STOPS}\n        {setting}"


def second_zone(text):
    return STOPS, f"{STOPS}\n      other: {{{text}}}"


def test_the_least_site_has_safe_defaults_and_paths_beside_itself(load, tmp_path):
    site = load()
    camera = site.cameras["tail"]
    zone = camera.zones["belt"]
    assert (site.model, site.state) == (tmp_path / "small.onnx", tmp_path / "site.state")
    assert (camera.transport, camera.fps, site.mqtt, site.metrics) == ("tcp", None, None, None)
    assert (zone.classes, zone.judge_by, zone.severity) == (("person",), "box", "critical")
    assert (zone.raise_after, zone.clear_after, zone.is_stop_zone) == (0, 2, True)


@pytest.mark.parametrize(
    "change",
    [
        ("\n", "\r\n"),
        ("model", "\ufeff---\nmodel"),
        ("  ", "\xa0\xa0"),
        (POINTS, "0.1,0.5 0.6,0.5 0.6,1 0.1,1"),
        (POINTS, '".1, .5  .6\uff0c.5 .6,1. .1,1"'),
        (STOPS, "stops: [conveyor]"),
        ("rule: intrusion", "<<: {rule: intrusion}"),
    ],
)
def test_other_spellings_give_the_same_site(load, change):
    assert load(*change).model_dump() == load().model_dump()


@pytest.mark.parametrize("name", ["01", "12", "off", "no", "1.10", "2026-01-04", "\u673a\u5c3e"])
def test_a_cameras_name_stays_as_typed(load, name):
    assert list(load("tail", name).cameras) == [name]


@pytest.mark.parametrize(
    ("change", "line", "message"),
    [
        (("model", "modle"), 1, "unknown key 'modle'. Did you mean 'model'?"),
        (("source", "Source"), 4, "Did you mean 'source'?"),
        (("stops", "stop"), 9, "cameras.tail.zones.belt: unknown key 'stop'. Did you mean 'stops'"),
        (("intrusion", "intruson"), 7, "unknown rule. Did you mean 'intrusion'?"),
        (("rule: intrusion", "severity: info"), 6, "needs the key 'rule'"),
        (("rule: intrusion", "rlue: intrusion"), 7, "Did you mean 'rule'?"),
        ((STOPS, "stops: conveyer"), 9, "unknown machine 'conveyer'. Did you mean 'conveyor'?"),
        ((STOPS, "stops:"), 9, "has no value"),
        ((STOPS, "severity: info"), 11, "no stop zone guards it"),
        ((SOURCE, "belt.mp4"), 4, "a file cannot guard"),
        ((SOURCE, "rtsp:/192.0.2.20/stream"), 4, "mistyped address"),
        ((POINTS, "[[0, 0], [1, 1], [1, 0], [0, 1]]"), 8, "crosses itself"),
        ((POINTS, "[[0, 0], [640, 0], [640, 480]]"), 8, "divide pixels"),
        ((POINTS, "[[0, 0], [0.5, 0.5], [1, 1]]"), 8, "no area"),
        ((POINTS, "[[0, 0], [1, 1]]"), 8, "three different points"),
        ((POINTS, "[[0,1, 0,5], [0,6, 0,5], [0,6, 1]]"), 8, "write the points as"),
        ((POINTS, "[[0, 0], [.nan, 0], [1, 1]]"), 8, "finite"),
        ((POINTS, str([[0, 0]] * 101)), 8, "limit of 100"),
        (also("severity: critcal"), 10, "Did you mean 'critical'?"),
        (also("clear_after: 2s"), 10, "with no unit"),
        (also("clear_after: true"), 10, "plain number"),
        (also("clear_after: 0"), 10, "0.1"),
        (also("raise_after: 1"), 10, "acts on the first detection"),
        (also("armed_by: belt running"), 10, "unknown signal 'belt running'"),
        (also("classes: []"), 10, "at least 1"),
        (also("stops: other"), 10, "duplicate key"),
        (second_zone("rule: person_down"), 10, "needs the key 'classes'"),
        (second_zone("rule: line_crossing, points: '0,0 1,1', alarm_on: in"), 10, "which way"),
        (second_zone("rule: line_crossing, points: '0,0 0,1', inward: up"), 10, "along the line"),
        (("    zones", "    fps: 1\n    zones"), 5, "Make it 2 or more"),
        (("    zones", "\tzones"), 5, "spaces, not tabs"),
        (("model", "version: 2\nnew_key: 1\nmodel"), 1, "upgrade pitwatch"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_remedy(refusal, change, line, message):
    text = refusal(*change)
    assert f"site.yaml, line {line}: " in text
    assert message in text
    assert "\n" not in text


def test_the_model_must_be_named(refusal):
    assert "needs the key 'model'" in refusal("model: small.onnx\n", "")


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "- a list\n", "words"])
def test_what_is_no_site_file_points_to_init(text):
    with pytest.raises(InputError, match="site init"):
        parse_site(text, Path("site.yaml"))


def test_an_unknown_class_is_refused_with_its_line_and_the_nearest(load):
    site = load(*also("classes:\n        - Person\n        - coal minor"))
    with pytest.raises(InputError, match=r"line 12: .*'coal minor'.*Did you mean 'coal miner'"):
        site.check_classes(["person", "coal miner"])


def test_a_model_with_no_person_is_refused_until_the_class_is_named(load):
    with pytest.raises(InputError, match=r"line 6: .*'classes'. Choose from: coal miner"):
        load().check_classes(["coal miner"])


def test_a_password_comes_from_the_environment_and_is_never_shown(load, monkeypatch):
    monkeypatch.setenv("TAIL_PASSWORD", "S3cret@:/#%${X}")
    site = load("//", "//admin:${TAIL_PASSWORD}@")
    assert site.cameras["tail"].source == "rtsp://admin:S3cret@:/#%${X}@192.0.2.20/stream"
    assert "S3cret" not in repr(site)


def test_a_variable_that_is_not_set_is_refused_unless_no_camera_is_to_be_opened(load, refusal):
    change = "//", "//admin:${PITWATCH_UNSET}@"
    assert re.search("line 4: .* PITWATCH_UNSET is not set", refusal(*change))
    assert not load(*change, passwords=False).cameras["tail"].is_file


@pytest.mark.parametrize(
    "line",
    [
        "source:rtsp://admin:S3cret@192.0.2.20/stream\n    fps: 5",
        "sorce: rtsp://admin:S3cret@192.0.2.20/stream",
        "source: rtps://admin:S3cret@192.0.2.20/stream",
        "source: admin:S3cret@192.0.2.20/stream",
        "source: rtsp://admin:S3cret: x@192.0.2.20/stream",
        'source: "rtsp://admin:S3cret\\q@192.0.2.20/stream"',
        "source: [rtsp://admin:S3cret@192.0.2.20/stream]",
        "source: a.mp4\n    source: rtsp://admin:S3cret@192.0.2.20/stream",
        "source: rtsp://admin:a@192.0.2.20\n  other: {source: rtsp://admin:a,S3cret@192.0.2.20}",
        "source: rtsp://admin:a@192.0.2.20\n  other: rtsp://admin:S3cret@192.0.2.20\n  third:",
    ],
)
def test_a_mistake_near_a_password_does_not_quote_it(refusal, line):
    assert "S3cret" not in refusal(f"source: {SOURCE}", line)


def test_zones_from_the_command_line_are_named_in_order_and_errors_name_the_option():
    site = site_for_source("a.mp4", Path("m.onnx"), ["0,0 1,0 1,1"] * 2, classes=["miner"])
    assert ([name for _, name, _ in site.zones()], site.classes()) == (
        ["zone1", "zone2"],
        ["miner"],
    )
    with pytest.raises(InputError, match=r"^--zone: the zone crosses itself"):
        site_for_source("a.mp4", Path("m.onnx"), ["0,0 1,1 1,0 0,1"])


@pytest.fixture(scope="module")
def full_example(tmp_path_factory):
    """What `site init` writes, with every optional setting turned on."""
    path = tmp_path_factory.mktemp("example") / "site.yaml"
    write_example(path)
    assert list(load_site(path).cameras["tail"].zones) == ["approach", "belt"]
    return re.sub(r"(?m)^( *)# (?= *[a-z_]+:(?: |$))", r"\1", path.read_text())


def test_every_setting_in_the_example_is_valid_and_it_shows_every_rule(full_example):
    site = parse_site(full_example, Path("site.yaml"), passwords=False)
    assert {zone.rule for _, _, zone in site.zones()} == set(RULES)
    assert site.machines


def test_the_manual_names_every_key(full_example):
    manual = (DOCS / "site-file.md").read_text() + (DOCS / "rules.md").read_text()
    zones = parse_site(full_example, Path("site.yaml"), passwords=False).zones()
    sections = [Site, Camera, *(type(zone) for _, _, zone in zones)]
    keys = {key for section in sections for key in section.model_fields}
    assert {key for key in keys if f"`{key}`" not in manual} == set()


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(st.data())
def test_any_value_in_any_place_loads_or_gets_one_message(data):
    zone = {"rule": "too_close", "to": ["a"], "distance": 0.1, "points": [[0, 0], [1, 0], [1, 1]]}
    line = {"rule": "line_crossing", "points": "0,0 1,1", "inward": "up", "stops": []}
    camera = {"source": "a.mp4", "fps": 5, "zones": {"near": zone, "gate": line}}
    site = {"version": 1, "model": "m.onnx", "size": 640, "cameras": {"tail": camera}}

    def places(value):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            if isinstance(value[key], list | dict):
                yield from places(value[key])

    parent, key = data.draw(st.sampled_from(list(places(site))))
    parent[key] = data.draw(_VALUES)
    try:
        outcome = parse_site(json.dumps(site), Path("site.yaml")).origin.path.name
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith("site.yaml")
    assert "\n" not in outcome

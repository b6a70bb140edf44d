"""`pitwatch watch` on a site file, and then `pitwatch events`."""

import csv
import hashlib
import json

import pytest

from tests.support.blob_model import write_blob_model
from tests.support.history import fill_store
from tests.support.kills import kill_repeatedly, write_busy_video
from tests.support.watching import camera_section, write_site


def test_what_was_watched_is_listed_with_its_evidence(cli, tmp_path):
    model = write_blob_model(tmp_path / "blob.onnx")
    video = write_busy_video(tmp_path / "busy.mp4", visits=2)
    site = write_site(tmp_path, model, {"=../x": camera_section(video)}, web={"enabled": False})
    assert "no event store" in cli("events", site).err
    assert cli("watch", site).status == 0

    events = json.loads(cli("events", site, "--kind", "alarm", "--json").out)["events"]
    assert [event["state"] for event in events] == ["raised", "cleared"] * 2
    for event in events:
        assert event["model_hash"] == hashlib.sha256(model.read_bytes()).hexdigest()
        assert event["site_hash"] == hashlib.sha256(site.read_bytes()).hexdigest()
        assert all((tmp_path / "site.state" / event[key]).is_file() for key in ("snapshot", "clip"))
    assert "=../x/left  intrusion raised (for " in cli("events", site, "--since", "1h").out

    assert cli("events", site, "--rule", "intrusion", "--csv", tmp_path / "out.csv").status == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["camera"] for row in csv.DictReader(file)] == ["'=../x"] * 4
    assert cli("events", site, "--csv", site).status == 2


def test_a_list_is_the_newest_and_an_export_is_everything(cli, tmp_path):
    fill_store(tmp_path, 120)
    listed = cli("events", tmp_path)
    assert [int(line.split()[0]) for line in listed.out.splitlines()] == list(range(71, 121))
    assert "newest 50" in listed.err
    assert len(cli("events", tmp_path / "events.sqlite", "--csv", "-").out.splitlines()) == 121
    assert "Did you mean 'intrusion'" in cli("events", tmp_path, "--rule", "intrusoin").err
    assert cli("events", tmp_path, "--export-marks", tmp_path / "set").status == 0
    assert (tmp_path / "set/marks.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "01/02/2027"], "year first"),
        (["--since", "1h", "--until", "2h"], "ends before it begins"),
        (["--state", "rased"], "Did you mean 'raised'"),
        (["--json", "--csv", "-"], "only one"),
    ],
)
def test_mistakes_get_one_message(cli, tmp_path, arguments, message):
    fill_store(tmp_path, 2)
    outcome = cli("events", tmp_path, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_kills_and_a_broker_outage_lose_nothing(tmp_path):
    outcome = kill_repeatedly(tmp_path, kills=3)
    assert min(outcome.events, outcome.largest_backlog, outcome.kills_in_outage) > 0
    faults = ("failed_checks", "lost_from_store", "gaps_in_ids", "never_delivered", "out_of_order")
    for fault in (*faults, "left_standing", "broken_media"):
        assert getattr(outcome, fault) == 0, outcome

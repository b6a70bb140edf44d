"""What holds for every rule, whatever is detected."""

import numpy as np
import shapely
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pitwatch.boxes import Detections, Size
from pitwatch.monitor.rules import CameraRules, found_in
from pitwatch.monitor.site import zones
from tests.support.staging import CLASSES, INSIDE, MIDDLE, SIZE, Stage, detections

EVERY_RULE = {
    zone.rule: zone
    for zone in [
        zones.Intrusion(points=MIDDLE, armed_by="running"),
        zones.NoHelmet(raise_after=0.5),
        zones.PersonDown(classes="tumble", raise_after=0.5),
        zones.ClimbingOver(classes="climb over", points=MIDDLE),
        zones.LineCrossing(points=((0.5, 0), (0.5, 1))),
        zones.ObjectInZone(classes="large coal", min_size=0.1),
        zones.ObjectMissing(classes="towline", points=MIDDLE, raise_after=1),
        zones.TooClose(to="shearer", distance=0.1),
    ]
}
seeds = st.integers(0, 2**32 - 1)


def random_things(random, most=6):
    corners = random.uniform(0, 800, (random.integers(most + 1), 2))
    boxes = np.hstack([corners, corners + random.uniform(1, 200, corners.shape)])
    names = random.choice([*CLASSES, "person", "person"], len(boxes))
    return list(zip(names, boxes, strict=True))


def random_footage(seed):
    """Scenes that drift and cut, at uneven times with breaks, as a signal comes and goes."""
    random, time = np.random.default_rng(seed), 0.0
    for _ in range(6):
        things, drift = random_things(random), np.tile(random.uniform(-25, 25, 2), 2)
        signals = {"running": [True, False, None][random.integers(3)]}
        for step in range(random.integers(1, 16)):
            time += random.choice([0, 0.1, 0.2, 0.4, 30], p=[0.02, 0.2, 0.6, 0.16, 0.02])
            yield time, detections([(name, box + step * drift) for name, box in things]), signals


def run(chosen, footage, size=SIZE):
    rules, events, time = CameraRules("camera", chosen, CLASSES), [], 0
    for frame, (time, found, signals) in enumerate(footage):
        events += rules.update(time, frame, size, found, signals)
    return events + rules.finish(time + 100)


def test_the_random_footage_sets_off_every_rule():
    raised = {event.rule for seed in range(15) for event in run(EVERY_RULE, random_footage(seed))}
    assert raised == set(zones.RULES)


@given(seeds)
@settings(max_examples=30)
def test_each_alarm_is_raised_once_and_cleared_once_and_never_flickers(seed):
    events = run(EVERY_RULE, random_footage(seed))
    for rule in EVERY_RULE:
        changes = [event for event in events if event.zone == rule and event.state != "noted"]
        assert [event.state for event in changes] == ["raised", "cleared"] * (len(changes) // 2)
        if rule != "intrusion":  # arming may raise that one as its two seconds run out
            for raised, cleared in zip(changes[::2], changes[1::2], strict=True):
                assert cleared.time - raised.time >= 2 - 1e-5


@given(seeds, st.sampled_from(zones.RULES))
@settings(max_examples=10)
def test_a_zone_is_not_affected_by_the_others(seed, rule):
    among_all = [event for event in run(EVERY_RULE, random_footage(seed)) if event.zone == rule]
    assert run({rule: EVERY_RULE[rule]}, random_footage(seed)) == among_all


@given(seeds)
@settings(max_examples=10)
def test_a_camera_of_twice_the_resolution_gives_the_same_alarms(seed):
    chosen = EVERY_RULE | {"no_helmet": zones.NoHelmet(min_head=0)}
    doubled = [
        (time, Detections(found.boxes * 2, found.scores, found.class_ids), signals)
        for time, found, signals in random_footage(seed)
    ]
    assert run(chosen, doubled, Size(2000, 2000)) == run(chosen, random_footage(seed))


@given(st.lists(st.booleans(), max_size=60), st.sampled_from([1, 2, 3, 4]), st.booleans())
def test_an_intrusion_stands_exactly_while_someone_was_seen_in_the_last_two_seconds(
    sightings, rate, stops
):
    shown = Stage(zones.Intrusion(points=MIDDLE, stops=["belt"] * stops), rate).show(2)
    for frame, seen in enumerate(sightings):
        shown.play([[("person", INSIDE)] * seen])
        assert shown.state.alarm == any(sightings[: frame + 1][-2 * rate :])


@given(seeds)
def test_membership_agrees_with_plain_geometry_in_pixels(seed):
    random, size = np.random.default_rng(seed), Size(1920, 1080)
    points = random.uniform(0, 1, (7, 2))
    points = points[np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))]
    polygon = shapely.Polygon(points * size)
    assume(polygon.is_valid)
    found = detections([("person", box) for _, box in random_things(random, 40)])
    for judge_by, shape in [
        ("box", shapely.box),
        ("feet", lambda left, top, right, bottom: shapely.Point((left + right) / 2, bottom)),
    ]:
        zone = zones.Intrusion(points=points.tolist(), judge_by=judge_by)
        expected = [box for box in found.boxes.tolist() if polygon.intersects(shape(*box))]
        assert found_in(zone, CLASSES, size, found).boxes.tolist() == expected

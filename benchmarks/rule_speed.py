"""The time that a camera's rules take for a frame: python -m benchmarks.rule_speed"""

import time

import numpy as np

from pitwatch.boxes import Detections
from pitwatch.cli.options import print_table
from pitwatch.monitor.rules import CameraRules
from pitwatch.monitor.site.zones import Intrusion, LineCrossing, NoHelmet, TooClose
from tests.support.pets import SIZE, grid

FRAMES = 100
RULES = {
    "intrusion": lambda points: Intrusion(points=points),
    "no_helmet": lambda points: NoHelmet(points=points),
    "too_close": lambda points: TooClose(points=points, to="helmet", distance=0.01),
    "line_crossing": lambda points: LineCrossing(points=points[::2]),
}


def crowd(people: int, frame: int) -> Detections:
    """People in helmets, each walking a straight line."""
    random = np.random.default_rng(0)
    at = random.uniform(0, 480, (people, 2)) + frame * random.uniform(-1, 1, (people, 2))
    corners = np.tile(at, 2)
    boxes = np.vstack([np.add(corners, (0, 0, 30, 90)), np.add(corners, (8, 0, 22, 12))])
    return Detections(np.float32(boxes), np.ones(2 * people, np.float32), np.repeat([0, 1], people))


def milliseconds(rule: str, zones_a_side: int, people: int) -> float:
    cells = grid(zones_a_side, zones_a_side)
    zones = {name: RULES[rule](cell.points) for name, cell in cells.items()}
    rules = CameraRules("camera", zones, ["person", "helmet"])
    frames = [crowd(people, index) for index in range(FRAMES)]
    started = time.process_time()
    for index, detections in enumerate(frames):
        rules.update(index / 10, index, SIZE, detections)
    return (time.process_time() - started) / FRAMES * 1000


def main() -> None:
    print_table(
        ["CPU ms a frame", "1 zone, 5 people", "100 zones, 200 people"],
        (
            [rule, f"{milliseconds(rule, 1, 5):.2f}", f"{milliseconds(rule, 10, 200):.1f}"]
            for rule in RULES
        ),
    )


if __name__ == "__main__":
    main()

from pitwatch.web import pictures
from pitwatch.web.pictures import Pictures
from pitwatch.web.views import Picture


class CountingDesk:
    made = 0

    def cameras(self):
        return [f"camera {number}" for number in range(16)]

    def picture(self, camera, limit):
        self.made += 1
        return Picture(camera, (2, 2), bytes(12), 0.0, [])


def pictures_made(viewers, cameras, seconds=10):
    desk, now = CountingDesk(), [0.0]
    shared = Pictures(desk, lambda: now[0])
    for step in range(seconds * 4 * viewers):
        now[0] = step / 4 / viewers
        assert all(shared.get(f"camera {n}", large=False) for n in range(cameras))
    assert shared.get("unknown", large=False) is None
    return desk.made / seconds


def test_more_viewers_cannot_make_the_monitor_work_harder():
    assert pictures_made(1, 1) == 4
    assert pictures_made(50, 1) <= 1 / pictures.FASTEST
    assert 16 <= pictures_made(10, 16) <= pictures.SMALL_A_SECOND + 1

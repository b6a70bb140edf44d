from pitwatch.monitor.plant.program import Program


class Plc:
    def __init__(self):
        self.program, self.now, self.heartbeat = Program(), 0.0, 7

    def run(self, seconds, permit=True, beating=True, start=False, stop=False):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.heartbeat += beating
            self.program.scan(permit, self.heartbeat, start, stop, self.now)
        return self.program.state


def started():
    plc = Plc()
    assert plc.run(10) == "stopped", "a permit starts nothing"
    assert plc.run(4.8, start=True) == "warning"
    assert plc.run(0.5) == "running"
    return plc


def test_a_still_heartbeat_overrules_a_held_permit_for_good():
    plc = started()
    assert plc.run(0.8, beating=False) == "running"
    assert plc.run(0.4, beating=False) == "stopped"
    assert plc.run(10) == "stopped"


def test_a_jammed_start_button_restarts_nothing():
    plc = started()
    assert plc.run(0.1, permit=False, start=True) == "stopped"
    assert plc.run(10, start=True) == "stopped"


def test_a_stop_during_the_warning_cancels_the_start():
    plc = Plc()
    plc.run(1)
    plc.run(1, start=True)
    plc.run(0.1, stop=True)
    assert plc.run(10) == "stopped"


def test_values_held_from_before_power_up_permit_nothing():
    plc = Plc()
    plc.run(0.2, beating=False)
    assert plc.run(0.2, beating=False, start=True) == "stopped"

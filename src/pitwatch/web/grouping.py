"""Alarms with one cause become one entry, and entries are put in the order to answer them."""

from collections.abc import Iterable
from typing import get_args

from pitwatch.monitor.events import Severity
from pitwatch.web.views import Alarm, AlarmGroup

_SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_STATES = ("unacknowledged", "acknowledged", "shelved")
_STOP = "stop"

_Cause = tuple[str | None, ...]


def gravest(severities: Iterable[Severity]) -> Severity | None:
    return max(severities, key=_SEVERITIES.index, default=None)


def grouped(alarms: Iterable[Alarm]) -> list[AlarmGroup]:
    """One fault on many cameras is one group, and a stop joins the alarm that caused it."""
    groups: dict[_Cause, list[Alarm]] = {}
    cause_at: dict[_Cause, _Cause] = {}
    for alarm in sorted(alarms, key=lambda one: (one.rule == _STOP, one.raised_at, one.id)):
        place = (alarm.box, alarm.camera, alarm.zone, None if alarm.camera else alarm.machine)
        box = alarm.box if alarm.camera or alarm.machine else None
        own = (alarm.rule, *place) if alarm.zone else (alarm.rule, box)
        if alarm.rule == _STOP:
            cause = cause_at.get(place, own)
        else:
            cause = cause_at[place] = own
        groups.setdefault(cause, []).append(alarm)
    return sorted(map(_group, groups.values()), key=_urgency)


def _group(alarms: list[Alarm]) -> AlarmGroup:
    severity = gravest(alarm.severity for alarm in alarms) or "info"
    heard = [alarm for alarm in alarms if not alarm.shelved_by]
    if any(not alarm.acknowledged_by for alarm in heard):
        return AlarmGroup("unacknowledged", severity, alarms)
    return AlarmGroup("acknowledged" if heard else "shelved", severity, alarms)


def _urgency(group: AlarmGroup) -> tuple[float, ...]:
    return (
        _STATES.index(group.state),
        not any(alarm.standing for alarm in group.alarms),
        -_SEVERITIES.index(group.severity),
        -max(alarm.raised_at for alarm in group.alarms),
    )

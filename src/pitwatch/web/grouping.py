"""Alarms with one cause become one entry, and entries are put in the order to answer them."""

from collections.abc import Iterable
from typing import get_args

from pitwatch.monitor.events import Severity
from pitwatch.web.views import Alarm, AlarmGroup

_SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_STATES = ("unacknowledged", "acknowledged", "shelved")
_STOP = "stop"

_Key = tuple[str | None, ...]


def gravest(severities: Iterable[Severity]) -> Severity | None:
    return max(severities, key=_SEVERITIES.index, default=None)


def grouped(alarms: Iterable[Alarm]) -> list[AlarmGroup]:
    """One fault on many cameras is one group, and a stop joins the alarm that caused it."""
    groups: dict[_Key, list[Alarm]] = {}
    alarms_at: dict[_Key, list[Alarm]] = {}
    for alarm in sorted(alarms, key=lambda one: (one.rule == _STOP, one.raised_at, one.id)):
        here, cause = alarms_at.setdefault(_place(alarm), []), alarm
        if alarm.rule != _STOP:
            here.append(alarm)
        elif here:
            cause = min((abs(one.raised_at - alarm.raised_at), one.id, one) for one in here)[2]
        groups.setdefault(_cause(cause), []).append(alarm)
    return sorted(map(_group, groups.values()), key=_urgency)


def _place(alarm: Alarm) -> _Key:
    return alarm.box, alarm.camera, alarm.zone, None if alarm.camera else alarm.machine


def _cause(alarm: Alarm) -> _Key:
    if alarm.zone:
        return alarm.rule, *_place(alarm)
    return alarm.rule, alarm.box if alarm.camera or alarm.machine else None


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

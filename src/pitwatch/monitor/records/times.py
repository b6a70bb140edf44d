"""Wall time: stored as Unix seconds, shown and typed in the box's time zone."""

import re
import time
import unicodedata
from datetime import date, datetime, timedelta

from pitwatch.errors import InputError

HOUR, DAY = 3600, 86400

_UNITS = {"s": 1, "m": 60, "min": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_DAYS_BACK = {"today": 0, "yesterday": 1}


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")


def parse_time(text: str) -> float:
    """A date with the year first and perhaps a time, `today`, `yesterday`, or an age like `8h`."""
    typed = unicodedata.normalize("NFKC", text[:100]).strip()
    word = typed.lower()
    if age := re.fullmatch(rf"(\d{{1,6}}(?:\.\d+)?) ?({'|'.join(_UNITS)})(?: ago)?", word):
        return max(0.0, time.time() - float(age[1]) * _UNITS[age[2]])
    if word in _DAYS_BACK:
        typed = str(date.today() - timedelta(_DAYS_BACK[word]))
    try:
        return datetime.fromisoformat(_padded(typed)).timestamp()
    except ValueError, OverflowError:
        raise InputError(
            f"'{text[:100]}' is not a time. Put the year first, as in '2027-01-04 06:00', "
            "or give an age such as 30m, 8h or 7d."
        ) from None


def _padded(typed: str) -> str:
    """2027/1/4 6:00, as spreadsheets show it, becomes 2027-01-04 06:00."""
    typed = re.sub(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"\1-\2-\3", typed)
    return re.sub(r"(?<=[- T])(\d)(?=[- T:]|$)", r"0\1", typed)

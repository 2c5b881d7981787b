"""Cron schedules, as a CronJob reads them."""

from __future__ import annotations

import re
from datetime import UTC, datetime, time, timedelta
from itertools import product
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from . import values
from .errors import InputError

UTC_ZONE = "Etc/UTC"
_MACROS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_MACROS |= {"@midnight": "0 0 * * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *"}
_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 6)}
_WORDS = {"month": "jan feb mar apr may jun jul aug sep oct nov dec", "weekday": "sun mon tue wed thu fri sat"}


@values.accepts(like=values.text)
def cron(value: Any, path: str) -> str:
    line = " ".join(values.text(value, path).split())
    line = _MACROS.get(line, line)
    if len(line.split()) != len(_FIELDS):
        raise InputError(path, f"'{line}' is not a cron schedule. Give five fields, as in '30 2 * * *', or '@daily'.")
    for name, field in zip(_FIELDS, line.split(), strict=True):
        if not _matches(name, field):
            more = " Sunday is 0, so write a weekend as sat,sun." if name == "weekday" else ""
            raise InputError(path, f"'{field}' is no {name}. Use {_FIELDS[name][0]} to {_FIELDS[name][1]}, or *.{more}")
    return line


class Firings(NamedTuple):
    """How many of a field's values a schedule matches, and how many there are."""

    matched: int
    size: int


def firings(line: str) -> dict[str, Firings]:
    return {
        name: Firings(len(_matches(name, field)), _FIELDS[name][1] - _FIELDS[name][0] + 1)
        for name, field in zip(_FIELDS, line.split(), strict=True)
    }


def next_firing(line: str, zone_name: str | None, after: datetime) -> datetime | None:
    """None if it never fires, or if this host does not know the zone."""
    try:
        zone = UTC if zone_name in (None, UTC_ZONE) else ZoneInfo(str(zone_name))
    except ZoneInfoNotFoundError:
        return None
    written = dict(zip(_FIELDS, _MACROS.get(line, line).split(), strict=False))
    minutes, hours, days, months, weekdays = (sorted(_matches(name, written.get(name, ""))) for name in _FIELDS)
    # Where both kinds of day are restricted, either will do.
    joined = all if any(re.fullmatch(r"[*?](/1)?", written.get(name, "")) for name in ("day", "weekday")) else any
    for offset in range(9 * 366):  # As far as a 29 February may be.
        day = after.astimezone(zone).date() + timedelta(offset)
        if day.month in months and joined((day.day in days, day.isoweekday() % 7 in weekdays)):
            for hour, minute in product(hours, minutes):
                moment = datetime.combine(day, time(hour, minute), zone).astimezone(UTC)
                if moment > after and moment.astimezone(zone).hour == hour:  # Summer time skips an hour.
                    return moment
    return None


def _matches(name: str, field: str) -> set[int]:
    """Empty if it is malformed."""
    (low, high), found = _FIELDS[name], set[int]()
    for number, word in enumerate(_WORDS.get(name, "").split(), low):
        field = re.sub(rf"(?<![^,-]){word}(?![^,/-])", str(number), field.lower())
    for part in field.split(","):
        match = re.fullmatch(r"(?:[*?]|([0-9]{1,2})(?:-([0-9]{1,2}))?)(?:/([1-9][0-9]?))?", part)
        if match is None:
            return set()
        start = int(match[1] or low)
        end = int(match[2] or (high if match[3] or not match[1] else start))
        if not low <= start <= end <= high:
            return set()
        found.update(range(start, end + 1, int(match[3] or 1)))
    return found

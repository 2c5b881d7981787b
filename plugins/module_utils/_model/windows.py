"""Maintenance windows: the times at which a deploy may disturb clients."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from .._base.cron import UTC_ZONE, next_firing


@dataclass(frozen=True)
class Window:
    schedule: str  # Of its start.
    seconds: int  # As they pass, whatever the clocks do.
    time_zone: str = UTC_ZONE


def is_closed(windows: Collection[Window], now: datetime) -> bool:
    """With no window, any time will do."""
    starts = (next_firing(one.schedule, one.time_zone, now - timedelta(seconds=one.seconds)) for one in windows)
    return bool(windows) and not any(start and start <= now for start in starts)


def next_opening(windows: Collection[Window], now: datetime) -> datetime:
    """In that window's own zone."""
    starts = ((next_firing(one.schedule, one.time_zone, now), one.time_zone) for one in windows)
    return min(start if zone == UTC_ZONE else start.astimezone(ZoneInfo(zone)) for start, zone in starts if start)


def spelt(moment: datetime) -> str:
    return f"{moment:%a %Y-%m-%d %H:%M %Z}"

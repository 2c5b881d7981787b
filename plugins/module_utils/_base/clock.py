"""The clock by which a lock and an observation grow old."""

from __future__ import annotations

import time

# macOS has no such clock, but there this one counts sleep.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def uptime() -> float:
    """Unlike `time.monotonic`, it goes on while the host is suspended, as the cluster does."""
    return time.clock_gettime(_CLOCK)

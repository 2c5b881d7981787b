"""Says how far a long piece of work is, and about how long is left."""

from __future__ import annotations

from .._base.quantity import duration, rounded


def how_far(done: float, total: float, seconds: float, more_seconds: float = 0) -> str:
    """Of bytes, at the rate of the `seconds` so far. `more_seconds` are known to come on top."""
    if total <= 0:
        return ""
    if not total / 100 <= done < total:  # The first few bytes say nothing of the rate.
        return f"{0 if done < total else 100}% of {rounded(total)}"
    left = seconds * (total - done) / done + more_seconds
    return f"{100 * done // total:.0f}% of {rounded(total)}, about {duration(max(left, 1))} left"

"""Reads a Lease."""

from __future__ import annotations

from datetime import datetime, timedelta

from ..._base.data import Json, dig


def holder_of(lease: Json | None, now: datetime) -> str:
    """Nobody, once it has expired."""
    renewed = dig(lease, "spec", "renewTime")
    duration = timedelta(seconds=dig(lease, "spec", "leaseDurationSeconds", default=0))
    alive = renewed and datetime.fromisoformat(renewed) + duration >= now
    return str(dig(lease, "spec", "holderIdentity", default="")) if alive else ""

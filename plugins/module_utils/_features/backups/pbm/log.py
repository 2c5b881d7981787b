"""What the entries of PBM's log say of a resync."""

from __future__ import annotations

from ...._base.data import Json
from ...._base.errors import Failure

ERROR = 1  # The severity of an entry.


class ResyncRaced(Exception):
    """An agent listed a piece of the oplog just as the resync did."""


def resync_progress(entries: list[Json]) -> str:
    """All agents of the home set race for the lock. One that loses may log an error, which says nothing of the rest."""
    winners = {entry["node"] for entry in entries if entry["msg"] == "started"}
    errors = [entry for entry in entries if entry["s"] <= ERROR and not entry["msg"].startswith("release lock")]
    if not winners:
        return "; ".join(["no agent has begun to read the list of backups", *(error["msg"] for error in errors)])
    for message in (error["msg"] for error in errors if error["node"] in winners):
        raise ResyncRaced if "E11000" in message else Failure(f"PBM cannot read its storage: {message}")
    return "" if any(entry["msg"] == "succeed" for entry in entries) else "it is reading the list of backups"

"""What to tell of a member that only a new volume will bring back."""

from __future__ import annotations

from collections.abc import Collection

from ...._model.member import is_external, resync_advice
from ...._model.reports import Reports, State

_CLOSE_SECONDS = 10  # An idle primary writes this often.


def stale_patience(reports: Reports) -> int:
    """How many seconds to wait before naming stale members, so that those that came back with them find out too."""
    newest = max(report.applied for report in reports.values())
    others = [report for report in reports.values() if not report.too_stale and report.state is not State.ARBITER]
    # One that has not found the primary yet may wait out the DNS cache.
    return 45 if any(newest - report.applied > _CLOSE_SECONDS for report in others) else 5


def too_stale(cluster: str, members: Collection[str]) -> str:
    ours = [name for name in members if not is_external(name)]
    way_out = resync_advice(cluster, ours) if ours else "empty its data folder and start it again"
    return f"too stale to catch up, because no oplog reaches back to its last write. To refill it, {way_out}."


def damaged(cluster: str, pod: str) -> str:
    return f"Its data files are damaged. To refill it from the other members, {resync_advice(cluster, [pod])}."

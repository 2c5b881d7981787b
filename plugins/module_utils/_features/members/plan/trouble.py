"""What to tell of a member that only a new volume will bring back."""

from __future__ import annotations

from collections.abc import Collection

from ...._model.member import is_external, resync_advice


def too_stale(cluster: str, members: Collection[str]) -> str:
    ours = [name for name in members if not is_external(name)]
    way_out = resync_advice(cluster, ours) if ours else "empty its data folder and start it again"
    return f"too stale to catch up, because no oplog reaches back to its last write. To refill it, {way_out}."


def damaged(cluster: str, pod: str) -> str:
    return f"Its data files are damaged. To refill it from the other members, {resync_advice(cluster, [pod])}."

"""The backups in a storage, the times that they cover, and which one a restore takes."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ...._base.data import Json, stamp, utc_time
from ...._base.errors import InputError, Refusal
from ...._base.quantity import rounded
from ...._base.values import suggestion
from ..spec.restore import Restore

Span = tuple[int, int]  # Seconds since 1970, both ends included.


@dataclass(frozen=True)
class Entry:
    name: str
    state: str  # done, running or failed.
    size: int
    time: int | None  # The moment whose data it holds.
    problem: str = ""
    kind: str = "logical"
    replsets: tuple[str, ...] = ()
    compatibility: str = ""


@dataclass(frozen=True)
class Catalog:
    entries: list[Entry]
    oplog: dict[str, list[Span]] = field(default_factory=dict)  # The saved pieces, by replica set.

    @property
    def good(self) -> list[Entry]:
        done = (entry for entry in self.entries if entry.state == "done" and entry.kind == "logical")
        return sorted(done, key=lambda entry: entry.name)

    def reach(self, base: Entry) -> Span | None:
        """The moments that the oplog leads to from this backup, with no gap in any replica set."""
        start = base.time or 0
        end = min((_reach(self.oplog.get(name, []), start) for name in base.replsets), default=start)
        return (start + 1, end) if end > start else None

    @property
    def windows(self) -> list[Span]:
        joined: list[Span] = []
        for start, end in sorted(filter(None, map(self.reach, self.good))):
            if joined and start <= joined[-1][1] + 1:
                joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
            else:
                joined.append((start, end))
        return joined


def _reach(pieces: Iterable[Span], moment: int) -> int:
    for start, end in sorted(pieces):
        if start <= moment:
            moment = max(moment, end)
    return moment


def describe(catalog: Catalog) -> Json:
    backups = [
        {
            "name": entry.name,
            "time": utc_time(entry.time) if entry.time else None,
            "size": entry.size,
            "state": entry.state,
            "problem": entry.problem or None,
        }
        for entry in sorted(catalog.entries, key=lambda entry: entry.name)
    ]
    return {
        "backups": backups,
        "latest": catalog.good[-1].name if catalog.good else None,
        "windows": [{"from": utc_time(start), "to": utc_time(end)} for start, end in catalog.windows],
    }


def listing(described: Json) -> list[str]:
    lines = [
        f"{entry['name']}  {entry['state']:7}  {rounded(entry['size']):>9}  "
        + (entry["problem"] or (f"data as of {entry['time']}" if entry["time"] else ""))
        for entry in described["backups"]
    ]
    lines += [f"restorable to any second from {window['from']} to {window['to']}" for window in described["windows"]]
    return [line.strip() for line in lines] or ["There is no backup."]


def choose(catalog: Catalog, request: Restore, place: str, own_since: str = "") -> Entry:
    """`place` says where the catalog is from. Backups from before `own_since` are an earlier cluster's."""
    bases = [_named(catalog, request.name, place)] if request.name else catalog.good
    if not bases:
        raise Refusal(f"There is no finished backup in {place}.")
    if request.time is None:
        if (earlier := [base for base in bases if base.name < own_since]) and earlier != bases:
            raise InputError(
                "mongodb_restore_from",
                f"{bases[-1].name} is the latest of this cluster, and {earlier[-1].name} of an earlier one of the "
                "same name. Name the one that you mean.",
            )
        return bases[-1]
    moment = request.time.timestamp()
    for base in reversed(bases):
        if (span := catalog.reach(base)) and span[0] <= moment <= span[1]:
            return base
    ranges = [f"from {utc_time(start)} to {utc_time(end)}" for start, end in Catalog(bases, catalog.oplog).windows]
    raise InputError(
        "mongodb_restore_time",
        f"{stamp(request.time)} is outside the saved range. {place} covers {', and '.join(ranges) or 'no range'}. "
        "The newest writes are saved only at the end of each mongodb_backup.pitr.interval.",
    )


def _named(catalog: Catalog, name: str, place: str) -> Entry:
    entry = next((entry for entry in catalog.entries if entry.name == name), None)
    if entry is None:
        hint = suggestion(name, [entry.name for entry in catalog.good]) if catalog.good else "It has none."
        raise InputError("mongodb_restore_from", f"there is no backup {name} in {place}. {hint}")
    if entry.kind != "logical":
        raise Refusal(f"Backup {name} is {entry.kind}, and this release restores only whole, logical backups.")
    if entry.state != "done":
        raise Refusal(f"Backup {name} is not whole: {entry.problem or f'its state is {entry.state}'}.")
    return entry


def renamed_replsets(entry: Entry, replsets: Collection[str]) -> dict[str, str]:
    """The backup's name for each replica set that the cluster calls otherwise."""
    if len(entry.replsets) == len(replsets) == 1:
        return {} if set(entry.replsets) == set(replsets) else dict(zip(replsets, entry.replsets, strict=True))
    if entry.replsets and set(entry.replsets) != set(replsets):
        raise Refusal(
            f"Backup {entry.name} holds the replsets {', '.join(sorted(entry.replsets))}, and the cluster has "
            f"{', '.join(sorted(replsets))}. Restore it into a cluster with the same layout and shard names."
        )
    return {}

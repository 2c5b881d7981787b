"""What a backup holds: as it was recorded when the backup was taken, or as found in a throwaway cluster."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace

from ...._base.data import Json
from ...._base.errors import InputError
from ...._base.values import suggestion
from ..spec.namespaces import Move

_TRIMMED = "was above its limit as a capped collection, so a restore keeps only the newest documents that fit"


@dataclass(frozen=True)
class Collection:
    """A view and a time series too. A sharded one is there once for each of its shards."""

    replset: str
    db: str
    name: str
    kind: str
    count: int = 0  # For a time series, its buckets.
    size: int = 0  # Of its documents, uncompressed.
    stored: int = 0
    indexed: int = 0
    indexes: list[Json] = field(default_factory=list)
    validated: bool = False
    capped: bool | None = None  # Earlier releases did not record it.
    overfull: bool = False  # A capped one is trimmed only by an insert, so it can be above its limit.
    # By these two, the count in the backup may differ from the one that was recorded.
    writes: int = 0
    slack: int = 0

    @property
    def namespace(self) -> str:
        return f"{self.db}.{self.name}"

    def is_among(self, moves: Sequence[Move]) -> bool:
        return any(move.origin.holds(self.db, self.name) for move in moves)


@dataclass(frozen=True)
class Contents:
    collections: list[Collection]
    users: list[str]
    compatibility: str = ""
    altered: frozenset[str] = frozenset()  # Made, dropped or redefined while the backup ran.

    @property
    def replay_may_fail(self) -> bool:
        """Both engines validate what they replay from the oplog, though the writer may have bypassed that."""
        return any(one.validated and (one.writes or one.namespace in self.altered) for one in self.collections)

    @property
    def may_be_capped(self) -> bool:
        """Of one that was altered meanwhile, the record does not tell what it is in the backup."""
        unknown = any(name.partition(".")[0] not in ("admin", "config") for name in self.altered)
        return unknown or any(one.kind == "collection" and one.capped is not False for one in self.collections)

    def of_part(self, moves: Sequence[Move], backup: str) -> Contents:
        for move in moves:
            if not any(move.origin.holds(one.db, one.name) for one in self.collections):
                known = {one.namespace if move.origin.collection else one.db for one in self.collections}
                hint = suggestion(str(move.origin), sorted(known)) if known else "It holds none."
                if f"{move.origin}.chunks" in known:
                    hint = f"A GridFS bucket is two collections: {move.origin}.files,{move.origin}.chunks"
                raise InputError("mongodb_restore_namespaces", f"{backup} has no {move.origin.title}. {hint}")
        return replace(self, collections=[one for one in self.collections if one.is_among(moves)])


def read_contents(lines: Sequence[str], replsets: Sequence[str]) -> Contents | None:
    """None if none were recorded, or they cannot be read. `replsets` are those of the cluster that it is for."""
    known = {one.name for one in fields(Collection)}
    try:
        summary, *entries = map(json.loads, lines)
        found = [Collection(**{key: entry[key] for key in entry.keys() & known}) for entry in entries]
        # A lone replica set may have had another name.
        collections = found if replsets[1:] else [replace(one, replset=replsets[0]) for one in found]
        return Contents(collections, summary["users"], summary["compatibility"], frozenset(summary["altered"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def trimmed(recorded: Contents | None, moves: Sequence[Move]) -> list[str]:
    """Warnings for a restore of these parts, or else of everything."""
    return [
        f"{one.namespace} {_TRIMMED}. MongoDB would have deleted the others at the next insert."
        for one in (recorded.collections if recorded else ())
        if one.overfull and (not moves or one.is_among(moves))
    ]


def size_of(contents: Contents | None) -> int:
    return sum(one.size for one in contents.collections) if contents else 0


def differences(recorded: Contents, found: Contents) -> list[str]:
    def by_place(collections: Iterable[Collection]) -> dict[tuple[str, str], Collection]:
        return {(one.namespace, one.replset): one for one in collections if one.namespace not in recorded.altered}

    before, after = by_place(recorded.collections), by_place(found.collections)
    sharded = len({replset for _namespace, replset in (*before, *after)}) > 1
    return [
        f"{namespace}{f' on {replset}' if sharded else ''} {problem}"
        for namespace, replset in sorted({*before, *after})
        for problem in _problems(before.get((namespace, replset)), after.get((namespace, replset)))
    ]


def _problems(recorded: Collection | None, found: Collection | None) -> Iterator[str]:
    if recorded is None or found is None:
        yield "is missing" if recorded else "was not recorded"
        return
    if found.kind != recorded.kind:
        yield f"is a {found.kind}, and was a {recorded.kind}"
    if abs(found.count - recorded.count) > recorded.writes + recorded.slack:
        leeway = f", give or take {recorded.writes + recorded.slack}" if recorded.writes or recorded.slack else ""
        cause = f". It {_TRIMMED}" if recorded.overfull else ""
        yield f"has {found.count} documents, and had {recorded.count}{leeway}{cause}"
    wanted, built = ({index["name"]: _shape(index) for index in one.indexes} for one in (recorded, found))
    yield from (f"lacks the index {name}" for name in wanted if name not in built)
    yield from (f"has another index {name}" for name in built if built[name] != wanted.get(name))


def _shape(index: Json) -> tuple[list[str], bool]:
    """Sorted, because JavaScript reorders fields that look like numbers."""
    return sorted(index["fields"]), index["unique"]

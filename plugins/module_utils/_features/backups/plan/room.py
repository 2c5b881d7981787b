"""Whether a restore fits a member's volume."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...._base.quantity import rounded
from .contents import Collection, Contents

# About what a restore writes between two checkpoints, until which the journal and the oplog keep all of it.
_BURST = 2 * 1024**3
_MARGIN = 64 * 1024**2


@dataclass(frozen=True)
class Load:
    """What one replica set is to take in, in bytes on disk."""

    data: int
    indexes: int = 0
    builds: bool = False  # Whether an index must be built over documents.


@dataclass(frozen=True)
class Disk:
    member: str
    replset: str
    total: int
    free: int
    replaced: int  # What the restore drops first.
    oplog_growth: int  # Up to its limit.
    reserve: int  # The free space that MongoDB asks for before it builds an index.
    pending: int  # At most this is held by dropped collections, whose files MongoDB keeps for some minutes.

    def needs(self, load: Load) -> int:
        """Indexes count twice, for the files that they are sorted in."""
        passing = min(load.data, _BURST) + min(load.data, _BURST + self.oplog_growth)
        return load.data + 2 * load.indexes + passing + max(_MARGIN, self.reserve * load.builds)

    def lacks(self, load: Load) -> int:
        return max(0, self.needs(load) - self.free - self.replaced)


def load_of(collections: Iterable[Collection], at_least: int = 0) -> Load:
    held = list(collections)
    builds = any(one.count and any(index["name"] != "_id_" for index in one.indexes) for one in held)
    return Load(max(sum(one.stored for one in held), at_least), sum(one.indexed for one in held), builds)


def loads(contents: Contents | None, replsets: Sequence[str], size: int) -> dict[str, Load]:
    """`size` is the backup's own. It bounds the data from below, also where it had not yet reached the disk."""
    if contents is None:
        return dict.fromkeys(replsets, Load(size // len(replsets)))
    whole = sum(one.size for one in contents.collections) or 1
    held = {name: [one for one in contents.collections if one.replset == name] for name in replsets}
    return {name: load_of(held[name], size * sum(one.size for one in held[name]) // whole) for name in replsets}


def shortages(disks: Iterable[Disk], by_replset: dict[str, Load]) -> list[str]:
    return [
        f"{disk.member} needs {rounded(disk.needs(load))} free, and would have {rounded(disk.free + disk.replaced)}. "
        f"That takes a volume of at least {-(-(disk.total + disk.lacks(load)) * 11 // (10 * 1024**3))}Gi."
        for disk in disks
        if (load := by_replset.get(disk.replset)) and disk.lacks(load)
    ]

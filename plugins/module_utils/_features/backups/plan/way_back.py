"""The backup that a restore takes of what it is about to replace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...._model.record import Record
from ...._model.spec import Backup
from ...._model.unfinished import PartRestore
from ..spec.namespaces import Namespace
from ..spec.restore import Restore
from ..spec.store import way_back_store
from .store import TakeBackup, place_of


@dataclass(frozen=True)
class TakeWayBack(TakeBackup):
    pass


def resumed_part(record: Record, request: Restore) -> PartRestore | None:
    """The unfinished restore of all that this one writes. What is there then is half of that attempt."""
    noted = record.find(PartRestore)
    return noted if noted and {str(move.target) for move in request.moves} <= set(noted.namespaces) else None


def needs_way_back(record: Record, request: Restore, present: Sequence[Namespace] = ()) -> bool:
    """`present` is what a restore of a part would replace.

    What an unfinished restore has left is not worth one, and would push the real one out.
    """
    if "way_back" in request.skip:
        return False
    return bool(present) and not resumed_part(record, request) if request.moves else not record.restoring


def way_back_step(backup: Backup) -> TakeWayBack:
    place = place_of(way_back_store(backup.store))
    return TakeWayBack(f"back up the present data into {place}, as a way back", place)


def how_to_return(way_back: str, namespaces: Sequence[str] = ()) -> str:
    """To follow another sentence."""
    part = f" and mongodb_restore_namespaces={','.join(namespaces)}" if namespaces else ""
    return f" To return to the data as it was, restore with mongodb_restore_from={way_back}{part}." if way_back else ""

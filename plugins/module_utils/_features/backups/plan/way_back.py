"""The backup that a restore takes of what it is about to replace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...._model.spec import Backup
from ..spec.store import way_back_store
from .store import TakeBackup, place_of


@dataclass(frozen=True)
class TakeWayBack(TakeBackup):
    pass


def way_back_step(backup: Backup) -> TakeWayBack:
    place = place_of(way_back_store(backup.store))
    return TakeWayBack(f"back up the present data into {place}, as a way back", place)


def how_to_return(way_back: str, namespaces: Sequence[str] = ()) -> str:
    """To follow another sentence."""
    part = f" and mongodb_restore_namespaces={','.join(namespaces)}" if namespaces else ""
    return f" To return to the data as it was, restore with mongodb_restore_from={way_back}{part}." if way_back else ""

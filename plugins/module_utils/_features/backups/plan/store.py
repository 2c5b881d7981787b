"""Names a storage of backups, and the steps that every engine's Jobs carry out there."""

from __future__ import annotations

from dataclasses import dataclass

from ...._model.rights import JOBS, on
from ...._model.spec import Store
from ...._model.steps import Step


def place_of(store: Store) -> str:
    claim = store.claim_name
    bucket = "/".join(
        str(store.settings[key]).strip("/") for key in ("bucket", "container", "prefix") if store.settings.get(key)
    )
    holder = f"claim {claim}" if claim else "the backup volume" if store.is_volume else f"{store.kind} bucket {bucket}"
    return f"folder {store.folder} of {holder}"


@dataclass(frozen=True)
class RunJob(Step):
    arguments: tuple[str, ...]
    rights = (*JOBS, *on("ConfigMap", "patch"))


@dataclass(frozen=True)
class TakeBackup(Step):
    place: str
    first: bool = False  # Only if the storage turns out to hold none.
    rights = RunJob.rights

"""What a restore is asked to bring back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from ...._base import values
from ...._base.data import Json, stamp
from ...._base.errors import InputError
from ...._model.spec import Backup, Cluster, Store
from .store import build_store, folder, storage_options

_SOURCE = "mongodb_restore_source"
_source_options = values.options(
    {
        "name": values.service_name,
        "namespace": values.dns_label,
        "folder": folder,
        "storage": storage_options,
        "rewrite_marker": values.boolean,
    }
)


@dataclass(frozen=True)
class Restore:
    name: str | None  # None for the latest, or the latest before `time`.
    time: datetime | None
    source: Store | None  # None for the cluster's own backups.


def parse_restore(cluster: Cluster, backup: Backup, options: Json) -> Restore:
    name = str(options["name"] or "").strip()
    time = _moment(options["time"], "mongodb_restore_time") if options["time"] else None
    if not name and not time:
        raise InputError("mongodb_restore_from", "give a backup's name or 'latest', or set mongodb_restore_time.")
    if time and not backup.uses_pbm:
        raise InputError("mongodb_restore_time", "mongodump has no point-in-time recovery. That needs the engine pbm.")
    # YAML reads an unquoted name as a time, and spells it otherwise.
    spelt = None if name in ("", "latest") else stamp(_moment(name, "mongodb_restore_from"))
    return Restore(spelt, time, _source(cluster, backup, options["source"], time) if options["source"] else None)


def _moment(value: Any, path: str) -> datetime:
    word = str(value).strip()
    try:
        moment = datetime.fromisoformat(word.replace(" UTC", "Z"))
    except ValueError as error:
        raise InputError(path, f"'{word}' is not of the form 2026-03-01T14:30:00Z.") from error
    if moment.tzinfo is None:
        raise InputError(path, f"'{word}' names no time zone. End it with Z for UTC, or an offset such as +02:00.")
    if not 2000 <= moment.year < 2106:
        raise InputError(path, f"'{word}' is in a year that no backup is from.")
    return moment.replace(microsecond=0)


def _source(cluster: Cluster, backup: Backup, value: Any, time: datetime | None) -> Store | None:
    if isinstance(value, str):
        namespace, _slash, name = value.strip().rpartition("/")
        value = {"namespace": namespace or None, "name": name}
    given = _source_options(value, _SOURCE)
    if "folder" in given and given.keys() & {"name", "namespace"}:
        raise InputError(_SOURCE, "give the folder, or the name and namespace that it follows from, but not both.")
    name, own = given.get("name", cluster.name), backup.store
    place = given.get("folder", f"{given.get('namespace', cluster.namespace)}/{name}").strip("/")
    source = replace(own, folder=place, claim=None)
    if "storage" in given:
        source = replace(build_store(given["storage"], name, place, False, f"{_SOURCE}.storage"), claim=None)
    if (source.kind, source.folder, source.settings) == (own.kind, own.folder, own.settings):
        return None
    if not backup.uses_pbm and not source.is_volume:
        raise InputError(source.path, "mongodump reads from a volume only. That storage needs the engine pbm.")
    if source.is_volume and not own.is_volume:
        raise InputError(source.path, "the agents mount no volume. Give mongodb_backup.storage one, and deploy.")
    if source.ca_secret not in ("", own.ca_secret):
        raise InputError(
            f"{source.path}.ca_secret",
            "the agents trust only the ca_secret of mongodb_backup.storage. Add this CA to it, and deploy.",
        )
    if time and not source.is_volume and not given.get("rewrite_marker"):
        raise InputError(
            _SOURCE,
            "PBM cannot read the oplog in another object storage without rewriting the file .pbm.init there. It "
            "changes no backup. Set rewrite_marker: true to allow that, or restore a backup by its name.",
        )
    return source

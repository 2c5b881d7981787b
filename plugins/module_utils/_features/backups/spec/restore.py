"""What a restore is asked to bring back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from ...._base import values
from ...._base.data import Json, stamp
from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.spec import Backup, Store
from .namespaces import Move, parse_moves
from .store import build_store, folder, storage_options, way_back_store

_SOURCE = "mongodb_restore_source"
_skipped = values.words(values.choice("way_back", "rehearsal", "room"))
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
    moves: tuple[Move, ...] = ()  # None for the whole backup.
    users: bool = True  # Whether the backup's replace the cluster's.
    skip: frozenset[str] = frozenset()


def parse_restore(cluster: Cluster, backup: Backup, options: Json, ways_back: Collection[str] = ()) -> Restore:
    name = str(options["name"] or "").strip()
    time = _moment(options["time"], "mongodb_restore_time") if options["time"] else None
    if not name and not time:
        raise InputError("mongodb_restore_from", "give a backup's name or 'latest', or set mongodb_restore_time.")
    # YAML reads an unquoted name as a time, and spells it otherwise.
    spelt = None if name in ("", "latest") else stamp(_moment(name, "mongodb_restore_from"))
    given = _given_source(options["source"] or {})
    source = _source(cluster, backup, given)
    backup.engine.check_restore(source, time is not None, given.get("rewrite_marker", False))
    if spelt in ways_back and not (source or time):
        source = way_back_store(backup.store)
    moves = parse_moves(options.get("namespaces"), options.get("new_name"))
    users = None if options.get("users") in (None, "") else values.boolean(options["users"], "mongodb_restore_users")
    if users and moves:
        raise InputError("mongodb_restore_users", "users come back only with the whole backup, and not with a part.")
    skip = frozenset(_skipped(options.get("skip") or [], "mongodb_restore_skip"))
    if moves and "rehearsal" in skip:
        raise InputError("mongodb_restore_skip", "a part is copied from the rehearsal, so that cannot be skipped.")
    return Restore(spelt, time, source, moves, users is not False, skip)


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


def _given_source(value: Any) -> Json:
    if isinstance(value, str):
        namespace, _slash, name = value.strip().rpartition("/")
        value = {"namespace": namespace or None, "name": name}
    given: Json = _source_options(value, _SOURCE)
    return given


def _source(cluster: Cluster, backup: Backup, given: Json) -> Store | None:
    if "folder" in given and given.keys() & {"name", "namespace"}:
        raise InputError(_SOURCE, "give the folder, or the name and namespace that it follows from, but not both.")
    name, own = given.get("name", cluster.name), backup.store
    place = given.get("folder", f"{given.get('namespace', cluster.namespace)}/{name}").strip("/")
    source = replace(own, folder=place, claim=None)
    if "storage" in given:
        source = replace(build_store(given["storage"], name, place, False, f"{_SOURCE}.storage"), claim=None)
    if (source.kind, source.folder, source.settings) == (own.kind, own.folder, own.settings):
        return None
    if source.is_volume and not own.is_volume:
        raise InputError(source.path, "the agents mount no volume. Give mongodb_backup.storage one, and deploy.")
    if source.ca_secret not in ("", own.ca_secret):
        raise InputError(
            f"{source.path}.ca_secret",
            "the agents trust only the ca_secret of mongodb_backup.storage. Add this CA to it, and deploy.",
        )
    return source

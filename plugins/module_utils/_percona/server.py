"""What goes into mongod.conf: a group's `configuration`, and a replset's `storage`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._base import values
from .._base.data import Json, dig, merged, without_nulls
from .._base.documents import documents
from .._base.values import is_on
from .._features.encryption.spec import ENCRYPTION_SETTINGS
from .._features.members.spec.configuration import MANAGED, nested, parse_configuration
from .rules import Place, into, refused, section, to, under, warned

_PERCONA_ONLY = ("auditLog", "security.ldap", "security.redactClientLogData", "operationProfiling.rateLimit")
_PASSWORDS = (
    "security.ldap.bind.queryPassword",
    "setParameter.ldapQueryPassword",
    "net.tls.certificateKeyFilePassword",
    "net.tls.clusterPassword",
)
_ANYWAY = {"security.authorization": "enabled", "net.bindIpAll": True, "security.clusterAuthMode": "keyFile"}
_compressor = values.choice("none", "snappy", "zlib", "zstd")


def configuration(value: Any, at: Place) -> Json:
    if isinstance(value, str):
        value = next(iter(documents(value.encode(errors="replace"), at.path)), {})
    given = nested(values.native_mapping(value, at.path), at.path)
    encryption = dig(given, "security", "enableEncryption")
    dropped = [f"security.{key}" for key in ENCRYPTION_SETTINGS]
    for setting in _PASSWORDS:
        if dig(given, *setting.split(".")):
            dropped.append(setting)
            (at / setting).refuse(
                "it is not taken from the file. Give it in the group's configuration in the inventory."
            )
    for setting in (*MANAGED, *_PERCONA_ONLY):
        found = dig(given, *setting.split("."))
        if found is None:
            continue
        if setting in _PERCONA_ONLY and is_on(found):
            (at / setting).warn("kept, but only Percona's server and MongoDB Enterprise start with it.")
            continue
        dropped.append(setting)
        if setting in MANAGED and found != _ANYWAY.get(setting):
            (at / setting).refuse(f"this setting cannot be given: {MANAGED[setting]}.")
    for setting in dropped:
        given = merged(given, under(setting, None)) if dig(given, *setting.split(".")) is not None else given
    kept = parse_configuration(_pruned(without_nulls(given)), at.path)
    if is_on(encryption):
        refuse_encryption(at)
    return {"configuration": kept or None, "unencrypted": encryption is not None and not is_on(encryption)}


def _pruned(settings: Json) -> Json:
    inner = {key: _pruned(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in inner.items() if value != {}}


def refuse_encryption(at: Place) -> None:
    """One finding for the whole file, since no field need ask for it."""
    if not is_on(at.beside.get("encryption")):
        replace(at, path="encryption").refuse(
            "Percona encrypts data at rest unless each replset's configuration has security.enableEncryption: false. "
            "Set mongodb_encryption, or use a StorageClass that encrypts."
        )


_engine = {
    "cacheSizeRatio": warned("the cache is half of the memory limit less 1 GiB. Set cacheSizeGB for another.", 0.5),
    "directoryForIndexes": to("directoryForIndexes", values.boolean),
    "journalCompressor": to("journalCompressor", _compressor),
}
_wired_tiger = {
    "engineConfig": _engine,
    "collectionConfig": {"blockCompressor": to("blockCompressor", _compressor)},
    "indexConfig": {"prefixCompression": to("prefixCompression", values.boolean)},
}
_unused = warned("left out, since the engine is wiredTiger.")
storage = into(
    "configuration.storage",
    section(
        {
            "engine": refused("the only engine is wiredTiger, which keeps the data on disk.", "wiredTiger"),
            "directoryPerDB": to("directoryPerDB", values.boolean),
            "syncPeriodSecs": to("syncPeriodSecs", values.integer(1, 3600)),
            "wiredTiger": into("wiredTiger", section({k: into(k, section(v)) for k, v in _wired_tiger.items()})),
            "inMemory": _unused,
            "mmapv1": _unused,
        }
    ),
)

"""A group's mongod.conf or mongos.conf, as the user gives it."""

from __future__ import annotations

import difflib
from typing import Any

from ...._base import bounds, values
from ...._base.data import Json, dig, flattened, merged, without_nulls
from ...._base.errors import InputError

DEFAULT_PORT = 27017

MANAGED = {
    "net.bindIp": "members listen on every address of their pod",
    "net.bindIpAll": "members listen on every address of their pod",
    "net.ssl": "use mongodb_tls",
    "net.tls.mode": "use mongodb_tls.mode",
    "net.tls.certificateKeyFile": "use mongodb_tls.secret_name",
    "net.tls.CAFile": "use mongodb_tls.secret_name",
    "net.tls.allowConnectionsWithoutCertificates": "use mongodb_tls.client_certificates",
    "processManagement.fork": "the server must stay in the foreground of its container",
    "replication.replSet": "the replset's name or set_name sets it",
    "replication.replSetName": "the replset's name or set_name sets it",
    "security.authorization": "authentication is always on",
    "security.clusterAuthMode": "use mongodb_tls.member_auth",
    "security.keyFile": "the keyfile is generated",
    "security.transitionToAuth": "authentication is always on",
    "setParameter.enableLocalhostAuthBypass": "the localhost exception is always off",
    "setParameter.mongosShutdownTimeoutMillisForSignaledShutdown": "use quiesce_period",
    "setParameter.shutdownTimeoutMillisForSignaledShutdown": "use quiesce_period",
    "sharding.clusterRole": "the inventory's layout sets it",
    "sharding.configDB": "the inventory's layout sets it",
    "storage.dbPath": "data lives on the member's claim",
}
_REMOVED = {"storage.journal.enabled": "MongoDB 7.0 and newer always keep a journal, and refuse it"}
_AS_COMMANDS_SAY = {
    **dict.fromkeys(("slowms", "slowMs"), "slowOpThresholdMs"),
    **{"sampleRate": "slowOpSampleRate", "level": "mode", "profile": "mode"},
}
FILES_WRITTEN = ("systemLog.path", "processManagement.pidFilePath")
UNWRITABLE = "a pod can write only to its volumes. Leave it out (for the log, with destination), or mount one there."
_MONGOD_ONLY = (
    "storage",
    "operationProfiling.mode",
    "replication.oplogSizeMB",
    "replication.enableMajorityReadConcern",
    "sharding.archiveMovedChunks",
)
_SECTIONS = (
    "auditLog",
    "net",
    "operationProfiling",
    "processManagement",
    "replication",
    "security",
    "setParameter",
    "sharding",
    "storage",
    "systemLog",
)
_read_by_us = values.native(
    {
        "net": values.native({"port": values.integer(1024, 65535), "tls": values.native_mapping}),
        "storage": values.native({"wiredTiger": values.native({"engineConfig": values.native_mapping})}),
    }
)


@values.accepts(sections=_SECTIONS)
def parse_configuration(value: Any, path: str) -> Json:
    configuration: Json = without_nulls(nested(values.yaml_mapping(value, path), path))
    given = flattened(configuration)
    faults = [
        (setting, f"this setting cannot be given: {reason}.")
        for setting, reason in (MANAGED | _REMOVED).items()
        if dig(configuration, *setting.split(".")) is not None
    ]
    if faults:  # All at once, since a mongod.conf from a machine has several.
        faults += [(setting, UNWRITABLE) for setting in FILES_WRITTEN if str(given.get(setting)).startswith("/var/")]
        more = "".join(f"\n{path}.{setting}: {problem}" for setting, problem in faults[1:])
        raise InputError(f"{path}.{faults[0][0]}", faults[0][1] + more)
    for section, settings in configuration.items():
        # Only a near miss: other builds of the server have sections of their own.
        if section not in _SECTIONS and (close := difflib.get_close_matches(section, _SECTIONS, n=1, cutoff=0.75)):
            raise InputError(f"{path}.{section}", f"MongoDB has no such section. Did you mean '{close[0]}'?")
        values.native_mapping(settings, f"{path}.{section}")
    for name in sorted(dig(configuration, "operationProfiling", default={}).keys() & _AS_COMMANDS_SAY):
        hint = f"MongoDB's configuration file calls it {_AS_COMMANDS_SAY[name]}."
        raise InputError(f"{path}.operationProfiling.{name}", hint)
    # As MongoDB's manual writes it, `mode: off` is false to Ansible's YAML.
    if dig(configuration, "operationProfiling", "mode") is False:
        configuration["operationProfiling"]["mode"] = "off"
    checked: Json = _read_by_us(configuration, path)
    return checked


@values.accepts(like=parse_configuration)
def parse_mongos_configuration(value: Any, path: str) -> Json:
    configuration = parse_configuration(value, path)
    for setting in _MONGOD_ONLY:
        if dig(configuration, *setting.split(".")) is not None:
            raise InputError(f"{path}.{setting}", "mongos does not have this setting.")
    return configuration


def for_mongos(configuration: Json) -> Json:
    """The settings among the member defaults that a router can take."""
    kept: Json = without_nulls(merged(configuration, nested(dict.fromkeys(_MONGOD_ONLY), "")))
    return {section: settings for section, settings in kept.items() if settings}


def port(configuration: Json) -> Any:
    return dig(configuration, "net", "port", default=DEFAULT_PORT)


def nested(configuration: Json, path: str, depth: int = 1) -> Json:
    """mongod reads `net.port: 1` as `net: {port: 1}`; the names of parameters keep their dots."""
    if depth > bounds.DEEPEST:
        raise InputError(path, f"it nests more than {bounds.DEEPEST} levels deep.")
    result: Json = {}
    for key, value in configuration.items():
        head, _dot, rest = key.partition(".")
        inner = {rest: value} if rest else value
        if inner in ("True", "False"):  # As Python spells them, which mongod refuses.
            inner = inner == "True"
        nests = isinstance(inner, dict) and head != "setParameter"
        addition = {head: nested(inner, f"{path}.{head}", depth + 1) if nests else inner}
        _reject_contradiction(result, addition, path)
        result = merged(result, addition)
    return result


def _reject_contradiction(first: Any, second: Any, path: str) -> None:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in sorted(first.keys() & second.keys()):
            _reject_contradiction(first[key], second[key], f"{path}.{key}")
    elif None not in (first, second) and str(first) != str(second):
        raise InputError(path, "it is set twice, with a dotted name and without, to different values. Keep one.")

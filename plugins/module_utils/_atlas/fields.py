"""The fields that a user may set. They keep Atlas's names, and may be written in snake_case too."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._base import values
from .._base.errors import InputError
from .._base.values import Parser, boolean, integer, list_of, scalar_text
from .model import NODE_KINDS

RECORD_PREFIX = "operatorless.mongodb."
# Atlas allows 50, and the record takes one.
MOST_TAGS = 49


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name.replace("mongoDB", "mongodb")).lower()


def fields(parsers: Mapping[str, Parser], required: Iterable[str] = ()) -> Parser:
    """Like `values.options`, but the result has Atlas's spelling, whose capitals no rule could restore."""
    ours = {name.lower(): snake_case(name) for name in parsers}
    theirs = {snake_case(name): name for name in parsers}
    parse = values.options(
        {key: parsers[name] for key, name in theirs.items()},
        [snake_case(name) for name in required],
        lambda written: ours.get(written.replace("_", "").lower(), snake_case(written)),
    )
    return lambda value, path: {theirs[key]: entry for key, entry in parse(value, path).items()}


def _upper(parser: Parser) -> Parser:
    return lambda value, path: parser(scalar_text(value, path).upper().replace("-", "_"), path)


def _lower(parser: Parser) -> Parser:
    return lambda value, path: parser(scalar_text(value, path).lower(), path)


def _one_of(*choices: str) -> Parser:
    return _upper(values.choice(*choices))


def _some(item: Parser) -> Parser:
    def parse(value: Any, path: str) -> Any:
        if value == []:
            raise InputError(path, "the list is empty. Give an entry, or leave the option out.")
        return list_of(item)(value, path)

    return parse


def _number(value: Any, path: str) -> float:
    word = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", word):
        raise InputError(path, f"expected a number with no unit, but found '{value}'.")
    return int(float(word)) if float(word).is_integer() else float(word)


def _major_version(value: Any, path: str) -> str:
    match = re.fullmatch(r"([0-9]{1,2})(\.[0-9])?", str(value).strip())
    if match is None:
        raise InputError(path, f"expected a major version such as 8.0, but found '{value}'. Atlas chooses the patch.")
    return match[1] + (match[2] or ".0")


def _filled(value: Any, path: str) -> str:
    word = scalar_text(value, path).strip()
    if not word:
        raise InputError(path, "it is empty.")
    return word


_tag_text = values.matching(r"[\w ;@.+-]+", 255, "letters, digits, spaces and ; @ _ - . +, and at least one")


def _tags(value: Any, path: str) -> dict[str, str]:
    """A mapping, or Atlas's list of keys and values."""
    if isinstance(value, dict):
        pairs = [(_tag_text(key, path), item) for key, item in value.items()]
    else:
        entries = list_of(fields({"key": _tag_text, "value": lambda item, _path: item}, ["key"]))(value, path)
        pairs = [(entry["key"], entry.get("value")) for entry in entries]
    values.unique((key for key, _item in pairs), path)
    if len(pairs) > MOST_TAGS:
        raise InputError(path, f"there are {len(pairs)}. Atlas allows 50, and the collection needs one of them.")
    for key, _item in pairs:
        if key.startswith(RECORD_PREFIX):
            raise InputError(path, f"the collection keeps the tag '{key}' for itself.")
    return {key: _tag_text(item, f"{path}.{key}") for key, item in pairs}


cluster_name = values.matching(r"[A-Za-z0-9][A-Za-z0-9-]*", 64, "letters, digits and hyphens, with no hyphen first")
project_name = values.matching(r"[^/\x00-\x1f]+", 64, "characters, with no slash")
object_id = _lower(values.matching(r"[0-9a-f]{24}", 24, "hexadecimal digits, and no fewer"))

_COUNT = integer(0, 2**31 - 1)
_NODES = integer(0, 50)
_CLOUDS = ("AWS", "AZURE", "GCP")
_cloud = _one_of(*_CLOUDS)
_provider = _one_of(*_CLOUDS, "TENANT", "FLEX", "SERVERLESS")
_region = _upper(values.matching(r"[A-Z][A-Z0-9_]+", 64, "letters, digits and underscores, as in US_EAST_1"))
_size = _upper(values.matching(r"FLEX|[MR][0-9]+(_[A-Z0-9]+)*", 32, "characters, as in M0, FLEX, M10 or M40_NVME"))
_range_end = _upper(values.matching(r"[MR][1-9][0-9]+(_[A-Z0-9]+)*", 32, "characters, as in M10 or R40"))
_volume_type = _one_of("STANDARD", "PROVISIONED", "HIGH_PERFORMANCE")
_compute = fields(
    {"enabled": boolean, "scaleDownEnabled": boolean, "minInstanceSize": _range_end, "maxInstanceSize": _range_end}
)
_auto_scaling = fields({"compute": _compute, "diskGB": fields({"enabled": boolean})})
_hardware = fields(
    {"instanceSize": _size, "nodeCount": _NODES, "diskSizeGB": _number, "diskIOPS": _COUNT}
    | {"ebsVolumeType": _volume_type}
)
_region_config = fields(
    {
        "providerName": _provider,
        "backingProviderName": _cloud,
        "regionName": _region,
        "priority": integer(0, 7),
        **dict.fromkeys(NODE_KINDS, _hardware),
        "autoScaling": _auto_scaling,
        "analyticsAutoScaling": _auto_scaling,
    },
    required=("providerName", "regionName"),
)
_legacy_region = fields(
    {"electableNodes": _NODES, "readOnlyNodes": _NODES, "analyticsNodes": _NODES, "priority": integer(0, 7)}
)
_provider_settings = fields(
    {
        "providerName": _provider,
        "backingProviderName": _cloud,
        "regionName": _region,
        "instanceSizeName": _size,
        "diskIOPS": _COUNT,
        "volumeType": _volume_type,
        "autoScaling": fields({"compute": _compute}),
        "diskTypeName": scalar_text,
        "encryptEBSVolume": boolean,
    }
)
_replication_spec = fields(
    {
        "zoneName": _filled,
        "numShards": integer(1, 100),
        "regionConfigs": _some(_region_config),
        "regionsConfig": values.mapping_of(_region, _legacy_region),
    }
)
_managed_namespace = fields(
    {
        **dict.fromkeys(("db", "collection", "customShardKey"), _filled),
        **dict.fromkeys(("isCustomShardKeyHashed", "isShardKeyUnique", "presplitHashedZones"), boolean),
        "numInitialChunks": integer(0, 8192),
    },
    required=("db", "collection", "customShardKey"),
)
_elsewhere = values.refused("the collection does not manage this. Remove it here, and set it up in Atlas.")

deployment = fields(
    {
        "name": cluster_name,
        "clusterType": _one_of("REPLICASET", "SHARDED", "GEOSHARDED"),
        "mongoDBMajorVersion": _major_version,
        "versionReleaseSystem": _one_of("LTS", "CONTINUOUS"),
        "replicationSpecs": _some(_replication_spec),
        "diskSizeGB": _number,
        **dict.fromkeys(("paused", "backupEnabled", "pitEnabled", "terminationProtectionEnabled"), boolean),
        **dict.fromkeys(("redactClientLogData", "globalClusterSelfManagedSharding"), boolean),
        "biConnector": fields({"enabled": boolean, "readPreference": _one_of("PRIMARY", "SECONDARY", "ANALYTICS")}),
        "encryptionAtRestProvider": _one_of("NONE", *_CLOUDS),
        **dict.fromkeys(("rootCertType", "replicaSetScalingStrategy", "configServerManagementMode"), _upper(_filled)),
        "tags": _tags,
        "labels": list_of(fields({"key": _filled, "value": _filled}, ("key", "value"))),
        "customZoneMapping": list_of(fields({"location": _filled, "zone": _filled}, ("location", "zone"))),
        "managedNamespaces": list_of(_managed_namespace),
        "providerSettings": _provider_settings,
        "providerBackupEnabled": boolean,
        "numShards": integer(1, 100),
        "autoScaling": fields({"compute": _compute, "diskGBEnabled": boolean, "autoIndexingEnabled": boolean}),
        **dict.fromkeys(("backupOptions", "serverlessBackupOptions"), values.native_mapping),
        "mongoDBVersion": scalar_text,
        **dict.fromkeys(("privateEndpoints", "searchNodes", "searchIndexes"), _elsewhere),
    }
)

process_args = fields(
    {
        "changeStreamOptionsPreAndPostImagesExpireAfterSeconds": integer(-1, 2**31 - 1),
        **dict.fromkeys(("chunkMigrationConcurrency", "defaultMaxTimeMS", "oplogSizeMB"), _COUNT),
        **dict.fromkeys(("queryStatsLogVerbosity", "sampleRefreshIntervalBIConnector"), _COUNT),
        "sampleSizeBIConnector": _COUNT,
        "transactionLifetimeLimitSeconds": integer(1, 2**31 - 1),
        "oplogMinRetentionHours": _number,
        "defaultWriteConcern": _filled,
        **dict.fromkeys(("javascriptEnabled", "noTableScan", "failIndexKeyTooLong"), boolean),
        "minimumEnabledTlsProtocol": _one_of("TLS1_0", "TLS1_1", "TLS1_2", "TLS1_3"),
        "tlsCipherConfigMode": _one_of("DEFAULT", "CUSTOM"),
        **dict.fromkeys(("customOpensslCipherConfigTls12", "customOpensslCipherConfigTls13"), values.words(_filled)),
        "defaultReadConcern": scalar_text,
    }
)

_FREQUENCIES = ("hourly", "daily", "weekly", "monthly", "yearly")
_POLICY_ITEM = {
    "frequencyType": _lower(values.choice(*_FREQUENCIES)),
    "frequencyInterval": integer(1, 40),
    "retentionUnit": _lower(values.choice("days", "weeks", "months", "years")),
    "retentionValue": integer(1, 2**31 - 1),
}
_copy_setting = fields(
    {
        "cloudProvider": _cloud,
        "regionName": _region,
        "zoneName": _filled,
        "shouldCopyOplogs": boolean,
        "frequencies": values.words(_one_of(*map(str.upper, _FREQUENCIES), "ON_DEMAND")),
        "replicationSpecId": values.refused("Atlas now copies backups by zone. Give zone_name, or nothing."),
    },
    required=("cloudProvider", "regionName"),
)
backup = fields(
    {
        "referenceHourOfDay": integer(0, 23),
        "referenceMinuteOfHour": integer(0, 59),
        "restoreWindowDays": integer(1, 2**31 - 1),
        **dict.fromkeys(("updateSnapshots", "autoExportEnabled", "useOrgAndGroupNamesInExportPrefix"), boolean),
        "export": fields({"exportBucketId": object_id, "frequencyType": _lower(values.choice("monthly", "yearly"))}),
        "copySettings": list_of(_copy_setting),
        "policy": _some(fields(_POLICY_ITEM, required=_POLICY_ITEM)),
    }
)

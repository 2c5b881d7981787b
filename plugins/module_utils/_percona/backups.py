"""`backup`."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.cron import cron
from .._base.data import Json, dig
from .._base.errors import InputError
from .._base.values import is_on
from .groups import same
from .hooks import hook
from .rules import Place, Rule, each, enabled, if_enabled, left_out, no_effect, probe, refused, section, to, warned

_INSTEAD = "Set mongodb_backup.storage."
_compression = dict.fromkeys(("compressionType", "compressionLevel"), warned("backups are compressed as PBM chooses."))


def _kept(parser: values.Parser, fields: str) -> dict[str, Rule]:
    return {field: to(field, parser) for field in fields.split()}


def _ca(value: Any, at: Place) -> Json:
    key = refused("the authority must be in the Secret's key ca.crt.", "ca.crt")
    return section({"name": to("ca_secret", values.dns_name), "key": key, "optional": no_effect})(value, at)


_number = values.integer(1, 2**40)
_other_keys = refused(f"the Secret's keys must be the fields of PBM's credentials, not Percona's. {_INSTEAD}")
_BUCKET = {**_kept(values.scalar_text, "bucket prefix"), "retryer": left_out}
_AWS = {
    **_BUCKET,
    **_kept(values.scalar_text, "region"),
    **_kept(values.boolean, "forcePathStyle insecureSkipTLSVerify"),
    "credentialsSecret": to("credentials_secret", values.dns_name),
}
_STORES: dict[str, dict[str, Rule]] = {
    "s3": {
        **_AWS,
        **_kept(values.scalar_text, "endpointUrl storageClass debugLogLevels"),
        **_kept(_number, "uploadPartSize maxUploadParts"),
        **_kept(values.native_mapping, "serverSideEncryption"),
    },
    "minio": {
        **_AWS,
        **_kept(values.boolean, "secure debugTrace"),
        **_kept(_number, "partSize"),
        "endpointUrl": to("endpoint", values.text),
        "caBundle": _ca,
    },
    "gcs": {**_BUCKET, **_kept(_number, "chunkSize"), "credentialsSecret": _other_keys},
}
_STORE_DEFAULTS: Json = {"s3": {"region": "us-east-1"}, "gcs": {"credentials": {"workloadIdentity": True}}}
_NOT_CONVERTED = {
    "azure": f"Percona reads the account and its key from a Secret that PBM cannot use as it is. {_INSTEAD}",
    "oss": f"Percona reads the keys from a Secret that PBM cannot use as it is. {_INSTEAD}",
    "filesystem": "the collection mounts the volume itself. Set mongodb_backup.storage.volume.",
}


def _store(value: Json, at: Place) -> Json:
    kind = values.choice(*_STORES, *_NOT_CONVERTED)(value.get("type"), f"{at.path}.type")
    if kind in _NOT_CONVERTED:
        return at.refuse(_NOT_CONVERTED[kind])
    table = dict.fromkeys(("type", "main", *_STORES, *_NOT_CONVERTED), no_effect) | {kind: section(_STORES[kind])}
    settings = section(table)(value, at)
    if "bucket" not in settings:
        raise InputError(f"{at.path}.{kind}", "'bucket' is required.")
    if any(host in settings.get("endpointUrl", "") for host in ("googleapis.com", "aliyuncs.com")):
        (at / kind).warn("it is reached as S3, where Percona switches to that cloud's own client.")
    return {"storage": {kind: _STORE_DEFAULTS.get(kind, {}) | settings}}


def _main_storage(stores: Json, at: Place) -> str:
    mains = [name for name, store in stores.items() if len(stores) == 1 or is_on(store.get("main"))]
    if len(mains) != 1:
        raise InputError(at.path, f"a cluster has one storage. Give exactly one 'main: true'. Or: {_INSTEAD}")
    for name in stores:
        if name != mains[0]:
            (at / name).warn("left out, since a cluster has only its main storage.")
    return mains[0]


def _keep(value: Any, at: Place) -> Json:
    count = values.integer(0, 100_000)(value, at.path)
    if count:
        at.warn("keep counts periods, and prunes all the cluster's backups, also those that were taken by hand.")
    return {"keep": count} if count else {}


def _retention(value: Any, at: Place) -> Json:
    deletes = is_on(dig(value, "deleteFromStorage", default=True))
    return section({"count": _keep if deletes else no_effect, "type": no_effect, "deleteFromStorage": no_effect})(
        value, at
    )


def _task(main: str | None) -> Rule:
    table = {
        "name": to("name", values.dns_label),
        "schedule": to("schedule", cron),
        "enabled": no_effect,
        "retention": _retention,
        "type": refused("only logical backups are taken.", "logical"),
        "storageName": refused("every backup goes to the main storage.", main) if main else no_effect,
        "volumeSnapshotClass": left_out,
        **_compression,
    }
    return lambda value, at: section(table | {"keep": no_effect if value.get("retention") else _keep})(value, at)


def _minutes(value: Any, at: Place) -> Json:
    minutes = values.matching(r"[0-9]+(\.[0-9]+)?", 10, "digits, as in 10 or 0.5")(str(value), at.path)
    return {"interval": round(float(minutes) * 60) or 600}


def _pitr(value: Any, at: Place) -> Json:
    only = warned("a backup is taken first, for the oplog to start from.")
    table = {"enabled": no_effect, "oplogSpanMin": _minutes, "oplogOnly": only, **_compression}
    return {"pitr": {"interval": 600} | section(table)(value, at)}


_from_members = warned("left out. Agents and Jobs take this from the members.")
_FIELDS: dict[str, Rule] = {
    **dict.fromkeys(("enabled", "storages"), no_effect),
    **dict.fromkeys(("annotations", "labels", "runtimeClassName"), _from_members),
    **dict.fromkeys(("serviceAccountName", "podSecurityContext"), _from_members),
    **dict.fromkeys(("configuration", "startingDeadlineSeconds", "volumeMounts"), left_out),
    **dict.fromkeys(("livenessProbe", "readinessProbe"), probe),
    **{field: same(field) for field in ("resources", "containerSecurityContext")},
    "image": to("image", values.text),
    "hookScript": hook,
    "pitr": if_enabled(_pitr),
}


def backup(value: Any, at: Place) -> Json:
    beside = at.beside.get("backup", True)
    if not enabled(value, at) or not is_on(beside) or not is_on(dig(beside, "enabled", default=True)):
        return {}
    stores = values.mapping_of(values.text, values.native_mapping)(value.get("storages") or {}, f"{at.path}.storages")
    main = _main_storage(stores, at / "storages") if stores and not dig(beside, "storage") else None
    options = section(_FIELDS | {"tasks": each("schedules", if_enabled(_task(main)))})(value, at)
    options |= _store(stores[main], at / "storages" / main) if main else {}
    if "storage" in options or dig(beside, "storage"):
        return {"backup": options}
    if not stores:
        expected = "schedules" in options or "pitr" in options
        (at.refuse if expected else at.warn)(f"it has no storage, so backups are off. {_INSTEAD}")
    return {}

"""A `storage` of backups: the cluster's own, or the one that a restore reads."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...._base import values
from ...._base.data import Json, without_nulls
from ...._base.errors import InputError
from ...._base.pod_fields import typed
from ...._model.spec import Store

_S3_SETTINGS = (
    "bucket credentials debugLogLevels endpointUrl endpointUrlMap forcePathStyle insecureSkipTLSVerify maxObjSizeGB "
    "maxUploadParts prefix region retryer serverSideEncryption storageClass uploadPartSize"
)
_OURS = {"credentials_secret": values.dns_name, "ca_secret": values.dns_name}
_TYPED: dict[str, values.Parser] = {
    **dict.fromkeys(("bucket", "container"), values.matching(r"\S+", 255, "characters, with no space")),
    **dict.fromkeys(("prefix", "region"), values.scalar_text),
    **dict.fromkeys(("forcePathStyle", "insecureSkipTLSVerify", "secure"), values.boolean),
    **dict.fromkeys(("maxUploadParts", "uploadPartSize"), values.integer(1, 2**40)),
    "credentials": values.native_mapping,
}
folder = values.matching(
    r"/?\w[\w.-]*(/\w[\w.-]*)*/?", 512, "letters, digits, dots and hyphens, in folders such as 'shop/orders'"
)


_volume_options = values.options(
    {
        "size": values.byte_size,
        "class": values.dns_name,
        "access_mode": values.choice("ReadWriteMany", "ReadWriteOnce"),
        "claim_name": values.dns_name,
        "source": typed(values.native_mapping),
    }
)


@values.accepts(like=_volume_options)
def _volume(value: Any, path: str) -> Json:
    given: Json = _volume_options(value, path)
    if len(given.keys() & {"size", "claim_name", "source"}) != 1:
        raise InputError(path, "give one of size (for a new claim), claim_name (for yours) and source (such as nfs).")
    if "size" not in given and len(given) > 1:
        raise InputError(path, "class and access_mode are for a new claim, and so go with size.")
    if "source" in given and len(given["source"]) != 1:
        raise InputError(f"{path}.source", "give one Kubernetes volume source, such as nfs.")
    if "emptyDir" in given.get("source", {}):
        raise InputError(f"{path}.source", "an emptyDir ends with its pod, and the backups would go with it.")
    return given


@values.accepts(settings=dict.fromkeys(_S3_SETTINGS.split()) | _OURS, typed=_TYPED)
def _s3(value: Any, path: str) -> Json:
    spellings = {name.lower(): name for name in _S3_SETTINGS.split()}
    given: Json = {}
    for written, setting in values.native_mapping(value, path).items():
        name = spellings.get(written.replace("_", "").lower(), values.snake_case(written))
        if name not in (*spellings.values(), *_OURS):
            known = [*map(values.snake_case, spellings.values()), *_OURS]
            raise values.unknown_option(path, written, values.suggestion(written, known))
        if name in given:
            raise InputError(path, f"'{name}' is given in two spellings. Keep one.")
        given[name] = setting
    return _object_storage(given, path)


@values.accepts(native=_TYPED | _OURS)
def _object_storage(value: Any, path: str) -> Json:
    given = values.native_mapping(value, path).items()
    named = {ours if (ours := values.snake_case(key)) in _OURS else key: setting for key, setting in given}
    if len(named) < len(given):
        twice = next(ours for ours in _OURS if sum(values.snake_case(key) == ours for key, _setting in given) > 1)
        raise InputError(path, f"'{twice}' is given in two spellings. Keep one.")
    for key in named.keys() - _OURS.keys():
        if "_" in key:
            raise InputError(f"{path}.{key}", "this goes to PBM as it is, so spell it as PBM does, in camelCase.")
    required = "container" if path.lower().endswith("azure") else "bucket"
    parsed: Json = without_nulls(values.native(_TYPED | _OURS, required=[required])(named, path))
    return parsed


_KINDS: dict[str, values.Parser] = {
    "volume": _volume,
    "s3": _s3,
    **dict.fromkeys(("minio", "gcs", "azure", "oss", "oci"), _object_storage),
    "filesystem": values.refused("call it volume, so that the pods mount it."),
}


@values.accepts(options=_KINDS)
def storage_options(value: Any, path: str) -> Json:
    given: Json = values.options(_KINDS)(value, path)
    if len(given) != 1:
        raise InputError(path, f"give one kind of storage, such as volume or s3. Found: {', '.join(given) or 'none'}.")
    return given


def way_back_store(own: Store) -> Store:
    """Beside the cluster's folder, where neither `latest` nor retention looks. No cluster's name has a dot."""
    return replace(own, folder=f"{own.folder}.way-back", claim=None)


def build_store(options: Json, cluster: str, folder: str, shared: bool, path: str) -> Store:
    """`shared` says that pods on several nodes mount a volume at once."""
    ((kind, given),) = options.items()
    path = f"{path}.{kind}"
    if kind != "volume":
        settings = {key: value for key, value in given.items() if key not in _OURS}
        return Store(
            kind, folder, settings, None, given.get("credentials_secret", ""), given.get("ca_secret", ""), path
        )
    source = given.get("source") or {
        "persistentVolumeClaim": {"claimName": given.get("claim_name", f"{cluster}-backups")}
    }
    claim = {
        "accessModes": [given.get("access_mode", "ReadWriteMany" if shared else "ReadWriteOnce")],
        "storageClassName": given.get("class"),
        "resources": {"requests": {"storage": given.get("size")}},
    }
    return Store(kind, folder, source, without_nulls(claim) if "size" in given else None, path=path)

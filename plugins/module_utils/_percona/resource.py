"""The top of a PerconaServerMongoDB, and Percona's defaults where they differ from ours."""

from __future__ import annotations

from typing import Any

from .._base import values
from .._base.data import Json, dig, merged
from .._base.errors import InputError
from .._base.values import is_on
from .._cluster.spec.cluster import FIELDS
from .._model.spec import CONFIG_REPLSET, TLS_MODES
from . import accounts, groups
from .backups import backup
from .rules import Place, Rule, apply, each, if_enabled, into, no_effect, operators_own, refused, section, to, warned

_USER = 1001
_DEFAULTS = {
    "tls": {"mode": "preferTLS"},
    "member_defaults": {
        "image_pull_policy": "Always",
        "priority": 2,
        "termination_grace_period_seconds": 60,
        "configuration": {"systemLog": {"quiet": True}},
    },
}
_SET_BY_KUBERNETES = "creationTimestamp generation managedFields resourceVersion selfLink uid"


def _replsets(value: Any, at: Place) -> Json:
    given = enumerate(values.list_of(values.native_mapping)(value, at.path))
    named = [
        entry | {"name": values.dns_label(entry.get("name") or f"rs{n}", f"{at.path}.{n}.name")} for n, entry in given
    ]
    values.unique((entry["name"] for entry in named), at.path)
    return each("replsets", lambda entry, where: {"name": entry["name"]} | groups.replset(entry, where, entry["name"]))(
        named, at
    )


def _config_server(value: Any, at: Place) -> Json:
    return groups.replset(values.native_mapping(value, at.path), at, CONFIG_REPLSET)


def _balancer(value: Any, at: Place) -> Json:
    return {} if values.boolean(value, at.path) else {"balancer": {"enabled": False}}


def _sharding(value: Any, at: Place) -> Json:
    table = {
        "enabled": no_effect,
        "configsvrReplSet": into("config_server", _config_server),
        "mongos": into("mongos", groups.mongos),
        "balancer": section({"enabled": _balancer}),
    }
    return section(table)(values.native({}, required=("configsvrReplSet", "mongos"))(value, at.path), at)


def _domain(value: Any, at: Place) -> Json:
    suffix = values.dns_name(value, at.path)
    if not suffix.startswith("svc."):
        return at.warn("left out, since it does not start with 'svc.'. Set mongodb_cluster_domain.")
    return {"cluster_domain": suffix.removeprefix("svc.")}


def _autoscaling(value: Any, at: Place) -> Json:
    table = {
        "enabled": no_effect,
        "triggerThresholdPercent": to("threshold", values.integer(1, 99)),
        "growthStep": to("step", values.byte_size),
        "maxSize": to("max", values.byte_size),
    }
    options = {"step": "2Gi"} | section(table)(value, at)
    if "max" not in options:
        return at.warn("left out, since autoscaling needs a maxSize.")
    at.warn("volumes grow only while deploy runs. Schedule it.")
    return {"member_defaults": {"storage": {"autoscale": options}}}


def _all_unsafe(value: Any, at: Place) -> Json:
    if not values.boolean(value, at.path):
        return {}
    at.warn("as in Percona, this also turns TLS off.")
    return {"allow_unsafe": True, "tls": {"mode": "disabled"}}


def _generated(suffix: str, reason: str) -> Rule:
    """Under its usual name, the Secret is one that the operator makes. Under another, it is the user's."""
    return lambda value, at: (at.warn if value == f"{at.written_name}-{suffix}" else at.refuse)(reason)


def _certificate(spec: Any) -> Rule:
    provided = dig(spec, "tls", "certManagementPolicy") == "userProvidedOnly"

    def convert(value: Any, at: Place) -> Json:
        usual = f"{at.written_name}-ssl"
        return {"tls": {"secret_name": values.dns_name(value, at.path)}} if provided or value != usual else {}

    return convert


_external = warned("claims that something else has grown keep their size, but storage.size still applies.")
_issuer = {key: to(f"issuer_ref.{key}", values.text) for key in ("name", "kind", "group")}
_TLS = {
    "mode": to("mode", values.choice(*TLS_MODES)),
    "certValidityDuration": to("duration", values.scalar_text),
    "issuerConf": section(_issuer),
    "allowInvalidCertificates": warned("certificates are always verified."),
    "certManagementPolicy": no_effect,
}
_SECRETS = {
    "users": warned("Percona's system users are not made. Log in as admin, or list your own in mongodb_users."),
    "encryptionKey": no_effect,  # The finding "encryption" covers it.
    "sslInternal": _generated("ssl-internal", "members use the same certificate as for clients."),
    "keyFile": _generated("mongodb-keyfile", "the keyfile is generated."),
    "vault": refused("it is not read. Set mongodb_encryption.vault."),
    "ldapSecret": refused("the LDAP server's authority is not mounted. Mount it with volumes and volume_mounts."),
    "sse": refused("no key for backups is read from it. Put the key in mongodb_backup.storage."),
}
_UPGRADES = {
    "apply": warned("nothing upgrades by itself, not even to a security release. Edit the image.", "disabled", "never"),
    "setFCV": warned("left out. Set mongodb_feature_compatibility_version."),
    **dict.fromkeys(("schedule", "versionServiceEndpoint"), no_effect),
}
_UNSAFE = {
    "replsetSize": to("allow_unsafe", values.boolean),
    **dict.fromkeys(("tls", "mongosSize", "terminationGracePeriod", "backupIfUnhealthy"), no_effect),
}
SPEC: dict[str, Rule] = {
    "image": to("image", values.text),
    "imagePullSecrets": to("image_pull_secrets", FIELDS["image_pull_secrets"]),
    "imagePullPolicy": into("member_defaults", groups.same("imagePullPolicy")),
    "schedulerName": into("member_defaults", groups.same("schedulerName")),
    "pause": to("paused", values.boolean),
    "clusterServiceDNSSuffix": _domain,
    "replsets": _replsets,
    "sharding": if_enabled(_sharding),
    "backup": backup,
    "users": accounts.users,
    "roles": accounts.roles,
    "tls": into("tls", section(_TLS)),
    "secrets": no_effect,  # Read below, with the defaults that depend on other fields.
    "unsafeFlags": section(_UNSAFE),
    "allowUnsafeConfigurations": _all_unsafe,
    "defaultRWConcern": section(
        {
            "writeConcern": lambda value, at: {
                "default_write_concern": FIELDS["default_write_concern"](value, at.path)["w"]
            },
            "readConcern": refused(
                "the default read concern stays local, which can read what is rolled back.", "local"
            ),
        }
    ),
    "storageScaling": section(
        {
            "autoscaling": if_enabled(_autoscaling),
            "enableVolumeScaling": no_effect,
            "enableExternalAutoscaling": _external,
        }
    ),
    "enableExternalVolumeAutoscaling": _external,
    **dict.fromkeys(("crVersion", "platform", "enableVolumeExpansion"), no_effect),
    **dict.fromkeys(("ignoreAnnotations", "ignoreLabels"), no_effect),  # What others add is always left alone.
    **dict.fromkeys(("initImage", "initContainerSecurityContext", "revisionHistoryLimit"), operators_own),
    "updateStrategy": warned("deploy restarts members one at a time, and the primary last.", "SmartUpdate"),
    "upgradeOptions": section(_UPGRADES),
    "clusterServiceDNSMode": warned("members go by their names inside Kubernetes. See expose.host.", "Internal"),
    "pmm": if_enabled(warned("there is no PMM client. Set mongodb_monitoring for a Prometheus exporter.")),
    "logcollector": if_enabled(warned("there is no log collector. Servers log to standard output.")),
    "search": if_enabled(refused("there is no mongot, so there would be no search indexes.")),
    "multiCluster": if_enabled(refused("it is not converted. See mongodb_sites.")),
    "unmanaged": refused(
        "this would become a replica set of its own, not a part of another site's. See mongodb_sites."
    ),
    "vault": refused("no passwords are read from Vault. Use password_secret_ref, or a lookup."),
}
_METADATA = {
    **dict.fromkeys(("name", "namespace", *_SET_BY_KUBERNETES.split()), no_effect),
    **dict.fromkeys(("labels", "annotations", "ownerReferences"), warned("left out with the resource that it is on.")),
    "finalizers": warned(
        "left out. Only the destroy playbook deletes anything.", ["percona.com/delete-psmdb-pods-in-order"]
    ),
}


def _spec(value: Any, at: Place) -> Json:
    spec = values.native({}, required=["replsets"])(value, at.path)
    secrets = section(_SECRETS | {"ssl": _certificate(spec)})
    usual = _certificate(spec)(f"{at.written_name}-ssl", at) if at.written_name else {}
    options = merged(_DEFAULTS, usual, section(SPEC | {"secrets": secrets})(spec, at))
    if len(options.get("replsets", [])) > 1 and not is_on(dig(spec, "sharding", "enabled")):
        raise InputError(f"{at.path}.replsets", "several replsets need sharding.enabled, as they do in Percona.")
    asked = dig(spec, "tls", "mode") or "disabled"
    if options["tls"]["mode"] == "disabled" != str(asked).strip() and not dig(at.beside, "tls", "mode"):
        (at / "tls.mode").refuse("allowUnsafeConfigurations turns TLS off. Use unsafeFlags, or set mongodb_tls.mode.")
    if "image" not in options and "image" not in at.beside:
        (at / "image").warn("it is empty, so the collection's default image is used. Set mongodb_image.")
    if any("arbiter" in entry for entry in options.get("replsets", [])) and not spec.get("defaultRWConcern"):
        (at / "defaultRWConcern").warn(
            "with an arbiter Percona makes the default read concern majority. It stays local."
        )
    # OpenShift assigns the IDs, and a null drops ours.
    ids = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), None if spec.get("platform") == "openshift" else _USER)
    return merged(options, {"member_defaults": {"pod_security_context": ids}}) | {
        "tls": _tls(options["tls"], at / "tls")
    }


def _tls(options: Json, at: Place) -> Json:
    if options["mode"] == "disabled":
        return {"mode": "disabled"}
    if "issuer_ref" in options:
        return {"duration": "2160h"} | options
    if "secret_name" in options:
        return {key: value for key, value in options.items() if key != "duration"}
    if "duration" in options:
        (at / "certValidityDuration").warn("certificates are renewed only while deploy runs. Schedule it.")
    return options


def convert_resource(resource: Json, at: Place) -> Json:
    table = {
        "metadata": section(_METADATA),
        "spec": _spec,
        **dict.fromkeys(("apiVersion", "kind", "status"), no_effect),
    }
    return apply(section(table), resource | {"spec": resource.get("spec") or {}}, at)

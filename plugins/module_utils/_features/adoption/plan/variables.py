"""The inventory that describes a running database."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import yaml

from ...._base.data import Json, dig, flattened, name_of, without_nulls
from ...._base.quantity import from_bytes
from ...._model.component import Kind, Part
from ...._model.kubernetes.claims import class_of, requested
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.placement import NODE
from ...members.spec.configuration import DEFAULT_PORT, MANAGED, nested
from .labels import moved
from .sighting import FILES, Sighting
from .survey import FoundComponent, FoundGroup, Survey

# By the start of their names: what only the former pod needed, what we set, and what MongoDB no longer has.
_LEFT_OUT = (
    *(*MANAGED, *FILES, "config", "processManagement.", "net.unixDomainSocket.", "storage.journal.enabled"),
    *("systemLog.destination", "systemLog.path", "systemLog.logAppend", "systemLog.logRotate"),
    *("security.relaxPermChecks", "security.enableEncryption", "replication.enableMajorityReadConcern"),
)
_USUAL = {
    **{"net.port": DEFAULT_PORT, "net.ipv6": False, "systemLog.quiet": False, "systemLog.verbosity": 0},
    **{"storage.engine": "wiredTiger", "storage.directoryPerDB": False, "security.javascriptEnabled": True},
    "security.encryptionCipherMode": "AES256-CBC",
}
_POD_FIELDS = {
    "node_selector": "nodeSelector",
    "tolerations": "tolerations",
    "priority_class_name": "priorityClassName",
    "runtime_class_name": "runtimeClassName",
    "host_aliases": "hostAliases",
}
_THEIR_ANNOTATIONS = ("checksum/", "percona.com/", "prometheus.io/", "kubectl.kubernetes.io/")
_USUAL_MEMBER = {Kind.DATA: (1, 1), Kind.HIDDEN: (0, 0), Kind.NONVOTING: (0, 0)}  # Votes and priority.


def describe(objects: Objects, survey: Survey, name: str, clashing: Collection[str]) -> Json:
    """Without their prefix, and without TLS and encryption."""

    def options(component: FoundComponent) -> Json:
        main, *others = ((group.kind, _group(objects, survey, group, clashing)) for group in component.groups)
        # A subgroup inherits, but for these.
        own = ("size", "votes", "priority", "tags", "overrides")
        return main[1] | {
            str(kind): {key: value for key, value in given.items() if key in own or value != main[1].get(key)}
            for kind, given in others
        }

    variables: Json = {"name": name, "namespace": survey.namespace, "image": image_for(survey.first)}
    pull_secrets = survey.groups[0].template["spec"].get("imagePullSecrets", [])
    variables["image_pull_secrets"] = [one["name"] for one in pull_secrets] or None
    variables["cluster_domain"] = survey.cluster_domain if survey.cluster_domain != "cluster.local" else None
    for component in survey.components:
        if component.part is Part.REPLSETS:
            set_name = component.leader.set_name
            named = {"name": component.name, "set_name": set_name if set_name not in ("", component.name) else None}
            variables.setdefault("replsets", []).append(named | options(component))
        else:
            variables[str(component.part)] = options(component)
    if (
        any(group.kind is Kind.ARBITER for group in survey.groups)
        and not survey.replsets[0].leader.report.write_concern
    ):
        variables["default_write_concern"] = 1 if _is_implicitly_one(survey) else "majority"
    result: Json = without_nulls(variables)
    return result


def _is_implicitly_one(survey: Survey) -> bool:
    """MongoDB's rule for a set with an arbiter. A sharded cluster's default is always the majority."""
    voters = [one for group in survey.components[0].groups for one in group.members if one["votes"]]
    return len(survey.components) == 1 and sum(not one["arbiterOnly"] for one in voters) <= len(voters) // 2 + 1


def is_bitnamis(server: Sighting) -> bool:
    return "bitnami" in f"{server.executable} {server.container['image']} {server.setting('storage.dbPath')}"


def image_for(server: Sighting) -> str:
    """Bitnami's images have been withdrawn."""
    return f"docker.io/library/mongo:{server.report.version}" if is_bitnamis(server) else str(server.container["image"])


def settings_of(server: Sighting) -> Json:
    """By dotted name: those that go into `configuration`."""
    given = flattened(server.options).items()
    return {key: value for key, value in given if not key.startswith(_LEFT_OUT) and _USUAL.get(key, ...) != value}


def _group(objects: Objects, survey: Survey, group: FoundGroup, clashing: Collection[str]) -> Json:
    server, spec = group.servers[0], group.template["spec"]
    container = next(one for one in spec["containers"] if one["name"] == server.container["name"])
    annotations = dig(group.template, "metadata", "annotations", default={}).items()
    account = spec.get("serviceAccountName", "default")
    spread = [
        one | {"labelSelector": moved(one.get("labelSelector", {}), clashing)}
        for one in spec.get("topologySpreadConstraints", [])
    ]
    apart = dig(spec, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution", default=[])
    options = {
        "size": len(group.servers),
        "storage": _storage(objects, group),
        **_members(group),
        "configuration": nested({k: v for k, v in settings_of(server).items() if not k.endswith("Password")}, ""),
        "resources": container.get("resources"),
        "pod_security_context": _security(server, spec.get("securityContext", {})),
        # MongoDBCommunity's comes with the operator's own chart.
        "service_account_name": None if account == "default" or survey.source.kind == "mongodbcommunity" else account,
        "annotations": {key: value for key, value in annotations if not key.startswith(_THEIR_ANNOTATIONS)},
        "anti_affinity": "required" if any(term["topologyKey"] == NODE for term in apart) else None,
        "affinity": without_nulls({"nodeAffinity": dig(spec, "affinity", "nodeAffinity")}),
        "topology_spread_constraints": spread,
        "scheduler_name": None if spec.get("schedulerName") == "default-scheduler" else spec.get("schedulerName"),
        **{option: spec.get(field) for option, field in _POD_FIELDS.items()},
    }
    return {key: value for key, value in options.items() if value not in (None, {}, [])}


def _storage(objects: Objects, group: FoundGroup) -> Json | None:
    """The smallest claim's size, so that nothing grows."""
    found = (objects.get("PersistentVolumeClaim", name) for name in filter(None, map(group.claim_of, group.servers)))
    if not (claims := list(filter(None, found))):
        return None
    templates = [one for one in group.workload["spec"].get("volumeClaimTemplates", []) if one["spec"] and class_of(one)]
    own = [one for one in templates if name_of(claims[0]).startswith(f"{name_of(one)}-")]
    classes = set(map(class_of, own or claims))
    return {
        "size": from_bytes(min(map(requested, claims))),
        "class": classes.pop() or None if len(classes) == 1 else None,
    }


def _members(group: FoundGroup) -> Json:
    """What most have, and the overrides of the others."""
    if not group.members or group.kind not in _USUAL_MEMBER:
        return {}
    usual: Json = dict(zip(("votes", "priority"), _USUAL_MEMBER[group.kind], strict=True))
    keys = {Kind.DATA: ("priority",), Kind.HIDDEN: ("votes",)}.get(group.kind, ())
    shared = usual | {key: Counter(one[key] for one in group.members).most_common(1)[0][0] for key in keys}
    tags = {k: v for k, v in group.members[0]["tags"].items() if all(one["tags"].get(k) == v for one in group.members)}
    overrides = {
        ordinal: {key: _whole(one[key]) for key in usual if one[key] != shared[key]}
        | ({"tags": own} if (own := {k: v for k, v in one["tags"].items() if k not in tags}) else {})
        for ordinal, one in enumerate(group.members)
    }
    given = {key: _whole(value) for key, value in shared.items() if value != usual[key]}
    return given | {"tags": tags, "overrides": {str(ordinal): own for ordinal, own in overrides.items() if own}}


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number


def _security(server: Sighting, context: Json) -> Json:
    """The files keep their owner, so that the former pods can open them again."""
    kept = {key: value for key, value in context.items() if key in ("seLinuxOptions", "supplementalGroups") and value}
    ids = {"runAsUser": server.user, "runAsGroup": server.group, "fsGroup": context.get("fsGroup", server.group)}
    return ids | kept | ({} if server.user else {"runAsNonRoot": False})


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("!unsafe" if re.search("{[{%#]", data) else "tag:yaml.org,2002:str", data)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def as_host_vars(variables: Json) -> str:
    named = {f"mongodb_{key}": value for key, value in variables.items()}
    return yaml.dump(named, Dumper=_Dumper, sort_keys=False, explicit_start=True, allow_unicode=True, width=120)

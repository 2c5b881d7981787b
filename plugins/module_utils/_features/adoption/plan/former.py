"""What the former owner had, as it is saved for the way back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ...._base.data import Json, annotation, dig, merged, name_of, without_nulls
from ...._base.errors import Refusal
from ...._base.quantity import from_bytes
from ...._model.cluster import Cluster
from ...._model.component import Component, Group
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import group_claims, requested
from ...._model.kubernetes.objects import Objects, title
from ...._model.kubernetes.pods import CLUSTER_TLS_VOLUME, TLS_VOLUME
from ...._model.kubernetes.secrets import secret, secret_value
from .labels import copies, keys_in, labels_of, moved_spec, peers_of, selector_of, selects
from .owners import HELM_RELEASE, reference_to
from .packing import packed, unpacked
from .survey import FoundGroup, Survey

_KEY = "former.json.gz.base64"
_REFERENCES = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef"), "Secret"),
    "persistentVolumeClaim": "PersistentVolumeClaim",
}
_DEPENDENTS = ("Secret", "ConfigMap", "Service", "PodDisruptionBudget", "StatefulSet")


@dataclass(frozen=True, repr=False)
class Former:
    workloads: list[Json]
    image: str  # The servers'.
    revisions: dict[str, str]  # The one that each StatefulSet's pods had.
    resource: Json | None  # An operator's.
    dependents: dict[str, list[list[str]]]  # For it and for each workload, by title: their objects' kinds and names.
    secrets: list[str]  # Those that it names, and would otherwise fill with new passwords and keys.
    release: str  # Helm's.
    selecting: list[Json]  # The Services and policies.
    budgets: list[Json]
    claims: list[Json]  # Their metadata.
    clashing: list[str]  # The keys of the pods' labels that change.
    ports: dict[str, int]  # The servers', by name.
    bridges: dict[str, Json]  # By name, StatefulSets of ours with the former pod template. A standalone has none.

    @property
    def is_standalone(self) -> bool:
        return not self.bridges

    def moved(self, saved: Json) -> Json:
        pods = [labels_of(workload["spec"]["template"]) for workload in self.workloads]
        numbered = [
            labels | {"statefulset.kubernetes.io/pod-name": f"{name_of(workload)}-{ordinal}"}
            for workload, labels in zip(self.workloads, pods, strict=True)
            for ordinal in range(workload["spec"]["replicas"])
        ]
        return moved_spec(saved, self.clashing, numbered, self.ports)

    def copies(self, workload: Json) -> dict[str, str]:
        return copies(labels_of(workload["spec"]["template"]), self.clashing)

    def owned(self, kind: str) -> set[str]:
        return {name for listed in self.dependents.values() for its_kind, name in listed if its_kind == kind}

    @property
    def needs(self) -> list[tuple[str, str, bool]]:
        """The kind and name of what its pods use, and whether they can do without."""
        specs = [workload["spec"]["template"]["spec"] for workload in self.workloads]
        accounts = {spec.get("serviceAccountName", "default") for spec in specs} - {"default"}
        others = [*(("ServiceAccount", name) for name in accounts), *(("Secret", name) for name in self.secrets)]
        return sorted({*_references(specs), *((kind, name, False) for kind, name in others)})

    @property
    def titles(self) -> set[str]:
        """All that an uninstall must spare."""
        everything = [*self.workloads, *self.selecting, *self.budgets, *self.claims, *filter(None, [self.resource])]
        return {*map(title, everything), *(f"{kind} {name}" for kind, name, _optional in self.needs)}


def _references(value: Any) -> Iterator[tuple[str, str, bool]]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key in _REFERENCES:
            name = item.get("name") or item.get("secretName") or item.get("claimName")
            yield _REFERENCES[key], name, item.get("optional", False)
        else:
            yield from _references(item)


def selecting_objects(objects: Objects, survey: Survey, kind: str) -> list[Json]:
    pods = [labels_of(server.pod) for server in survey.servers]

    def selectors(live: Json) -> list[Json | None]:
        peers = [peer for listed in peers_of(live) for peer in listed] if kind == "NetworkPolicy" else []
        return [selector_of(live), *(peer.get("podSelector") for peer in peers)]

    return [
        live
        for live in objects.select(kind)
        # One for every pod in the namespace is no business of the database's.
        if any(keys_in(selector) and selects(selector, labels) for selector in selectors(live) for labels in pods)
    ]


def save(objects: Objects, survey: Survey, cluster: Cluster, clashing: list[str]) -> Former:
    resource, groups = survey.resource, survey.groups
    ours = {group.statefulset: (component, group) for component in cluster.present for group in component.groups}
    names = [name for group in groups for name in map(group.claim_of, group.servers) if name]
    claims = [objects.get("PersistentVolumeClaim", name) or {} for name in names]
    kinds = [*_DEPENDENTS, *filter(objects.serves, ["Certificate"])]
    candidates = [live for kind in (kinds if resource else ()) for live in objects.select(kind)]
    return Former(
        workloads=[_manifest(group.workload) for group in groups],
        image=survey.first.container["image"],
        revisions={group.name: dig(group.workload, "status", "updateRevision", default="") for group in groups},
        resource=resource and _manifest(resource),
        dependents={
            title(owner): [[live["kind"], name_of(live)] for live in candidates if reference_to(owner, live)]
            for owner in filter(None, [*(group.workload for group in groups), resource])
        },
        secrets=[name for name in _named_secrets(resource) if objects.get("Secret", name)],
        release=annotation(survey.tops[0], HELM_RELEASE),
        selecting=[
            _manifest(one) for kind in ("Service", "NetworkPolicy") for one in selecting_objects(objects, survey, kind)
        ],
        budgets=list(map(_manifest, selecting_objects(objects, survey, "PodDisruptionBudget"))),
        claims=[{key: value for key, value in _manifest(claim).items() if key != "spec"} for claim in claims],
        clashing=clashing,
        ports={
            port["name"]: port["containerPort"]
            for server in survey.servers
            for port in server.container.get("ports", [])
            if port.get("name", "mongodb") != "mongodb"
        },
        bridges={}
        if survey.is_standalone
        else {one.name: _bridge(objects, cluster, one, *ours[one.name]) for one in groups},
    )


def _named_secrets(resource: Json | None) -> list[str]:
    if dig(resource, "kind") != "PerconaServerMongoDB":
        return []
    return list(({"users": "percona-server-mongodb-users"} | dig(resource, "spec", "secrets", default={})).values())


def _manifest(live: Json) -> Json:
    """What it takes to make it again."""
    metadata = {key: live["metadata"].get(key) for key in ("name", "labels", "annotations", "finalizers")}
    managers = [one for one in live["metadata"].get("managedFields", []) if not one.get("subresource")]
    metadata["managedFields"] = managers or None
    made: Json = without_nulls({key: live[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata})
    return made


def _bridge(objects: Objects, cluster: Cluster, found: FoundGroup, component: Component, group: Group) -> Json:
    """A pod that restarts before its turn comes back as it was, and a failed rollout has a template to return to."""
    server, spec, selector = found.servers[0], found.workload["spec"], meta.group_selector(cluster, component, group)
    secrets = {TLS_VOLUME: cluster.tls_secret, CLUSTER_TLS_VOLUME: cluster.tls.cluster_secret_name}
    annotations = {
        meta.FORMER: json.dumps({"container": server.container["name"]} | (secrets if cluster.tls.enabled else {})),
        meta.CLUSTER_AUTH_MODE: None if server.auth_mode == "keyFile" else server.auth_mode,
        meta.CLIENT_CERTIFICATES: "required" if server.requires_certificate else None,
    }
    labels = cluster.layout.group_labels[group.statefulset] | selector
    templates = sorted(
        spec.get("volumeClaimTemplates", []), key=lambda one: name_of(one) != cluster.layout.claim_template
    )
    if group.storage and templates:
        # Claims are often grown by hand, past their template.
        smallest = min(map(requested, group_claims(objects, cluster.layout, group.statefulset).values()))
        size = {"resources": {"requests": {"storage": from_bytes(smallest)}}}
        templates[0] = merged(templates[0], {"metadata": {"labels": meta.claim_labels(cluster)}, "spec": size})
    bridged = {
        "replicas": spec["replicas"],
        "serviceName": component.service_of(group.statefulset),
        "selector": {"matchLabels": selector},
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "template": merged(spec["template"], {"metadata": {"labels": labels, "annotations": annotations}}),
        # All of them, since the former pods need them on the way back.
        "volumeClaimTemplates": [{key: one[key] for key in ("metadata", "spec")} for one in templates] or None,
    }
    own_labels = meta.cluster_labels(cluster) | selector
    return meta.resource("StatefulSet", group.statefulset, own_labels, spec=without_nulls(bridged))


def former_secret(cluster: Cluster) -> str:
    return f"{cluster.name}-mongodb-former"


def as_secret(cluster: Cluster, former: Former) -> Json:
    return secret(cluster, former_secret(cluster), {_KEY: packed(asdict(former))})


def read_former(objects: Objects, cluster: Cluster) -> Former | None:
    text = secret_value(objects.get("Secret", former_secret(cluster)), _KEY)
    return Former(**unpacked(text)) if text else None


def require_former(objects: Objects, cluster: Cluster) -> Former:
    if former := read_former(objects, cluster):
        return former
    raise Refusal(
        f"Secret {former_secret(cluster)} is missing, and only it says what the former owner had. Restore it. Without "
        "it there is no way back, though a cluster whose StatefulSets are all ours can still be taken and finished."
    )

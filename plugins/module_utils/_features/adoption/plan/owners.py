"""Finds the workloads that a source stands for, and whoever would fight over them."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ...._base.data import MANAGER, Json, annotation, dig, is_terminating, label, name_of
from ...._base.errors import InputError
from ...._base.values import suggestion
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, matches, title
from ..spec import FROM, RESOURCES, Source

HELM_RELEASE = "meta.helm.sh/release-name"
HELM_MARKS = (HELM_RELEASE, "meta.helm.sh/release-namespace")
_OPERATORS = {"PerconaServerMongoDB": "percona-server-mongodb-operator", "MongoDBCommunity": "mongodb-kubernetes"}
_GITOPS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
}


def find_resource(objects: Objects, source: Source) -> Json | None:
    if source.kind not in RESOURCES:
        return None
    if (resource := objects.get(RESOURCES[source.kind], source.name)) is None:
        raise InputError(FROM, f"the namespace has no {RESOURCES[source.kind]} {source.name}. Check mongodb_namespace.")
    return resource


def find_workloads(objects: Objects, source: Source, resource: Json | None) -> list[Json]:
    """A release's may include some that turn out to run no server."""
    statefulsets = objects.select("StatefulSet")
    if resource:
        found = [live for live in statefulsets if reference_to(resource, live)]
        problem = f"{title(resource)} has no StatefulSet."
    elif source.kind == "helm":
        everything = [*statefulsets, *objects.select("Deployment")]
        found = [live for live in everything if annotation(live, HELM_RELEASE) == source.name and _may_serve(live)]
        releases = {annotation(live, HELM_RELEASE) for live in everything if _may_serve(live)} - {""}
        problem = f"no release {source.name} runs MongoDB in the namespace. {suggestion(source.name, releases)}"
    else:
        found = [live for live in statefulsets if name_of(live) == source.name]
        hint = suggestion(source.name, map(name_of, statefulsets))
        problem = f"the namespace has no StatefulSet {source.name}. {hint}"
    if not found:
        raise InputError(FROM, problem.strip())
    for live in found:
        _require_no_other_owner(live, resource)
    return found


def _may_serve(workload: Json) -> bool:
    return any(map(looks_like_server, workload["spec"]["template"]["spec"]["containers"]))


def looks_like_server(container: Json) -> bool:
    return "mongo" in f"{container['name']} {container.get('image', '').rpartition('/')[2]}"


def reference_to(owner: Json, live: Json) -> Json | None:
    references: list[Json] = dig(live, "metadata", "ownerReferences", default=[])
    return next((one for one in references if one["uid"] == owner["metadata"]["uid"]), None)


def _require_no_other_owner(live: Json, resource: Json | None) -> None:
    if label(live, meta.MANAGED_BY) == MANAGER:
        raise InputError(FROM, f"{title(live)} is already the collection's, in cluster {label(live, meta.INSTANCE)}.")
    for owner in dig(live, "metadata", "ownerReferences", default=[]):
        if not resource or owner["uid"] != resource["metadata"]["uid"]:
            known = [f"Use {kind}/{owner['name']}." for kind in RESOURCES if RESOURCES[kind] == owner["kind"]]
            advice = "".join(known) or "Stop what manages that, and delete it with --cascade=orphan."
            raise InputError(FROM, f"{title(live)} belongs to {owner['kind']} {owner['name']}. {advice}")


def pods_of(objects: Objects, workload: Json) -> list[Json]:
    if workload["kind"] == "StatefulSet":
        found = objects.numbered("Pod", name_of(workload))
        return [found[name] for name in sorted(found, key=lambda name: (len(name), name))]
    selector = dig(workload, "spec", "selector", "matchLabels")
    return [
        pod
        for pod in objects.select("Pod")
        if matches(pod, selector) and label(pod, "pod-template-hash") and name_of(pod).startswith(name_of(workload))
    ]


def gitops_obstacles(tops: Iterable[Json]) -> list[str]:
    """A tool that still manages an object would put its mark back."""
    return [
        f"{tool} manages {title(live)}, and would restore or prune it. Take the database out of {tool} without "
        f"pruning it. Then run: kubectl {verb} {live['kind'].lower()} {name_of(live)} {key}-"
        for live in tops
        for key, tool in _GITOPS.items()
        for verb, found in (("label", label(live, key)), ("annotate", annotation(live, key)))
        if found
    ]


def operators(deployments: Iterable[Json], resource: Json) -> list[Json]:
    """Those that may watch the resource's namespace."""
    namespace = resource["metadata"]["namespace"]

    def watches(deployment: Json, container: Json) -> bool:
        env = {one["name"]: one for one in container.get("env", [])}
        if "WATCH_NAMESPACE" not in env or _OPERATORS[resource["kind"]] not in json.dumps(container):
            return False
        own = dig(env["WATCH_NAMESPACE"], "valueFrom", "fieldRef", "fieldPath") == "metadata.namespace"
        watched = "".join(env["WATCH_NAMESPACE"].get("value", "").split()).split(",")
        # Percona's always watches its own too.
        return deployment["metadata"]["namespace"] == namespace or (not own and bool({"", "*", namespace} & {*watched}))

    return [one for one in deployments if any(watches(one, it) for it in one["spec"]["template"]["spec"]["containers"])]


def operator_obstacles(objects: Objects, resource: Json, everywhere: list[Json] | None) -> list[str]:
    """`everywhere` are the Deployments of all namespaces, if this account may list them."""
    found = operators(objects.select("Deployment") if everywhere is None else everywhere, resource)
    if everywhere is None and not found:
        return [
            f"The operator of {title(resource)} is not in this namespace, and this account may not look for it in "
            "the others. Grant it the ClusterRole in rbac/operators.yml."
        ]
    return [
        f"The operator would undo an adoption. Stop it, which leaves its databases running: kubectl -n "
        f"{one['metadata']['namespace']} scale deployment {name_of(one)} --replicas=0. "
        "It can start again as soon as this cluster has been taken."
        for one in found
        if one["spec"].get("replicas", 1) or dig(one, "status", "replicas") or _is_stopping(objects, one, resource)
    ]


def _is_stopping(objects: Objects, deployment: Json, resource: Json) -> bool:
    here = deployment["metadata"]["namespace"] == resource["metadata"]["namespace"]
    return here and any(map(is_terminating, pods_of(objects, deployment | {"kind": "Deployment"})))

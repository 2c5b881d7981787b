"""A namespace in memory, and objects shaped as the API server returns them."""

import base64
import copy
import hashlib
import hmac
from dataclasses import asdict, replace
from datetime import UTC, datetime

from pymongo.saslprep import saslprep

from plugins.module_utils._base.data import merged, name_of, without_nulls
from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.generations import workload
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.statefulsets.plan import plan_workloads
from plugins.module_utils._features.volumes.plan.growth import Grow
from plugins.module_utils._features.volumes.plan.recreation import Recreate
from plugins.module_utils._model.kubernetes.objects import Objects, matches
from plugins.module_utils._model.reports import Observed, Peer, Report, State
from plugins.module_utils._model.steps import Apply, Delete, Patch

NOW = datetime(2030, 1, 1, tzinfo=UTC)
OURS = {"app.kubernetes.io/managed-by": "operatorless.mongodb", "app.kubernetes.io/instance": "db"}
EVERY_KIND = {
    "replsets": [{"name": "rs0", "size": 4, "hidden": {}, "nonvoting": {}, "arbiter": {}}],
    "mongos": {},
}


class Namespace(Objects):
    def __init__(self, *items, forbidden=()):
        self.items, self.forbidden = {}, forbidden
        self.add(*items)

    def add(self, *items):
        for item in items:
            stored = merged({"metadata": {"uid": f"uid-{name_of(item)}"}}, copy.deepcopy(item))
            self.items[item["kind"], name_of(item)] = stored
        return self

    def fork(self):
        other = copy.copy(self)
        other.items = dict(self.items)
        return other

    def patch(self, kind, name, patch):
        return self.add(without_nulls(merged(self.items[kind, name], patch)))

    def carry_out(self, steps):
        """The steps that write objects. No controller runs, so no pod or claim appears by itself."""
        for step in steps:
            if isinstance(step, Apply | Recreate):
                self.add(step.wanted)
            elif isinstance(step, Patch):
                self.patch(step.kind, step.name, step.patch)
            elif isinstance(step, Delete):
                del self.items[step.live["kind"], name_of(step.live)]
            if isinstance(step, Grow):
                self.patch(step.kind, step.name, {"status": {"capacity": step.patch["spec"]["resources"]["requests"]}})
        return self

    def names(self, kind):
        return sorted(map(name_of, self.select(kind)))

    def get(self, kind, name):
        return self.items.get((kind, name))

    def select(self, kind, labels=None):
        return [item for item in self.items.values() if item["kind"] == kind and matches(item, labels)]

    def select_if_allowed(self, kind, labels=None):
        return None if kind in self.forbidden else self.select(kind, labels)


def resource(kind, name, labels=None, **body):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **body}


def storage_class(name="standard", default=True, expands=True):
    annotations = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    found = resource("StorageClass", name, apiVersion="storage.k8s.io/v1", allowVolumeExpansion=expands)
    return merged(found, {"metadata": {"annotations": annotations}})


def claim(name, request="1Gi", capacity=None, storage_class="standard", labels=None, **status):
    spec = {"storageClassName": storage_class, "resources": {"requests": {"storage": request}}}
    status = {"phase": "Bound", "capacity": {"storage": capacity or request}, **status}
    return resource("PersistentVolumeClaim", name, labels, spec=spec, status=status)


def pod(name, config_map=None, phase="Running"):
    volumes = [{"name": "mounted", "configMap": {"name": config_map}}] if config_map else []
    return resource("Pod", name, spec={"containers": [{"name": "app"}], "volumes": volumes}, status={"phase": phase})


def cluster(**variables):
    return parse_cluster({"name": "db", **variables})


def replset(**options):
    """The variables of a cluster with one replica set."""
    return {"replsets": [{"name": "rs0", **options}]}


def plan(namespace, spec, reports=None):
    by_component = {component.name: {} for component in spec.present} | (reports or {})
    return plan_cluster(spec, Observed(namespace, NOW, by_component, {}, None))


def deployed(**variables):
    """A namespace with all the objects of a first deploy."""
    namespace = Namespace(storage_class())
    return namespace.carry_out(plan(namespace, cluster(**variables)).steps)


def first_generation(**variables):
    """Running, with the pod templates and the default image of release 0.2.1."""
    namespace = running(**variables).patch(
        "ConfigMap", "db-mongodb-record", {"data": {"default-image": "mongo:8.0.23"}}
    )
    return of_generation(namespace, 1, **variables)


def of_generation(namespace, generation, **variables):
    spec = as_recorded(namespace, cluster(**variables))
    workloads = [
        workload(namespace, spec.with_generation(group, generation), component, group)
        for component in spec.components
        for group in component.groups
    ]
    for _apply_and_then_prune in range(2):
        namespace.carry_out(plan_workloads(namespace, "db", workloads))
        for name in namespace.names("Pod"):
            start(namespace, name)
    return namespace


def start(namespace, name, now=NOW):
    """Makes or replaces a pod, as its StatefulSet would."""
    template = namespace.get("StatefulSet", name.rpartition("-")[0])["spec"]["template"]
    server = {"name": template["spec"]["containers"][0]["name"], "state": {"running": {}}, "restartCount": 0}
    status = {"phase": "Running", "containerStatuses": [server], "conditions": [{"type": "Ready", "status": "True"}]}
    born = {"metadata": {"creationTimestamp": now.isoformat()}}
    return namespace.add(merged(resource("Pod", name, status=status), template, born))


def running(**variables):
    """Deployed and initiated, with the pods that the StatefulSets would have made."""
    namespace = deployed(**variables)
    for statefulset in namespace.select("StatefulSet"):
        for ordinal in range(statefulset["spec"]["replicas"]):
            start(namespace, f"{name_of(statefulset)}-{ordinal}")
    identities = {f"id.{component.name}": component.name for component in cluster(**variables).replsets}
    return namespace.patch("ConfigMap", "db-mongodb-record", {"data": identities})


def answering(component, pods, primary=None):
    """The reports of these members, which hear each other and no others."""
    members = [
        {"host": component.address(name), "arbiterOnly": config.arbiter, "secondaryDelaySecs": config.delay}
        | asdict(config)
        for name, config in component.configs.items()
    ]
    peers = frozenset(map(component.address, pods))
    shared = Report(
        config={"version": 1, "members": members}, set_id=component.name, healthy_peers=peers, reachable_peers=peers
    )
    reports = {
        name: replace(shared, state=State.ARBITER)
        if component.configs[name].arbiter
        else replace(shared, state=State.PRIMARY if name == primary else State.SECONDARY, applied=100)
        for name in pods
    }

    def seen_by(observer):
        others = {name: report for name, report in reports.items() if name != observer}
        return {component.address(name): Peer(other.state, "", other.applied) for name, other in others.items()}

    return {name: replace(report, peers=seen_by(name)) for name, report in reports.items()}


def scram(password):
    """As MongoDB stores it, but for a single iteration."""
    salted = hashlib.pbkdf2_hmac("sha256", saslprep(password).encode(), b"salt", 1)
    key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    stored = {"salt": "c2FsdA==", "iterationCount": 1, "storedKey": base64.b64encode(key).decode()}
    return {"SCRAM-SHA-1": {}, "SCRAM-SHA-256": stored}


def texts(steps):
    return [step.text for step in steps]

"""A former owner's objects as they would run, and what a survey would see of them."""

from dataclasses import replace

from plugins.module_utils._base.data import dig, merged, name_of
from plugins.module_utils._cluster.plan.adoption import description
from plugins.module_utils._features.adoption.plan.owners import find_resource, find_workloads, pods_of
from plugins.module_utils._features.adoption.plan.sighting import KEYFILE, Sighting
from plugins.module_utils._features.adoption.plan.survey import arrange
from plugins.module_utils._features.adoption.spec import parse_source
from plugins.module_utils._features.members.spec.configuration import nested
from plugins.module_utils._model.reports import Accounts, Report, State
from unit.namespace import NOW, Namespace, claim, resource, storage_class

OPTIONS = {"replication.replSetName": "rs0", "storage.dbPath": "/data/db", KEYFILE: "/tmp/key"}


class Adoptee:
    def __init__(self, source, manifests, **options):
        self.source, self.options, self.version = parse_source(source), OPTIONS | options, "8.0.13"
        self.namespace, self.members, self.states = Namespace(storage_class(), *manifests), {}, {}
        self.image_volumes, self.files = [], {KEYFILE: "a key"}
        for workload in self.namespace.select("StatefulSet"):
            self._start(workload)

    def _start(self, workload):
        name, spec = name_of(workload), workload["spec"]
        spec.setdefault("replicas", 1)
        self.namespace.patch("StatefulSet", name, {"status": {"updateRevision": f"{name}-1"}})
        for pod in (f"{name}-{ordinal}" for ordinal in range(spec["replicas"])):
            claims = {name_of(one): f"{name_of(one)}-{pod}" for one in spec.get("volumeClaimTemplates", [])}
            volumes = [{"name": key, "persistentVolumeClaim": {"claimName": value}} for key, value in claims.items()]
            labels = {"controller-revision-hash": f"{name}-1", "statefulset.kubernetes.io/pod-name": pod}
            status = {"conditions": [{"type": "Ready", "status": "True"}], "podIP": "192.0.2.1"}
            made = merged(resource("Pod", pod, labels, status=status), spec["template"])
            self.namespace.add(merged(made, {"spec": {"volumes": made["spec"]["volumes"] + volumes}}))
            self.namespace.add(*(claim(one, labels=spec["selector"]["matchLabels"]) for one in claims.values()))
            arbiter = "arbiter" in name
            self.members[pod] = {"host": f"{pod}.{spec['serviceName']}.mongodb.svc.cluster.local:27017", "tags": {}}
            self.members[pod] |= {"votes": 1, "priority": int(not arbiter), "hidden": False, "arbiterOnly": arbiter}
            self.states[pod] = State.ARBITER if arbiter else State.SECONDARY
        if first := next((pod for pod, state in self.states.items() if state is not State.ARBITER), None):
            self.states[first] = State.PRIMARY

    def _sighting(self, pod):
        state, config = self.states[name_of(pod)], {"version": 1, "members": list(self.members.values())}
        peers = frozenset(member["host"] for member in config["members"])
        report = Report(state, str(state), self.version, {"version": self.version[:3]}, config, "an ID", applied=100)
        report = replace(report, encrypted="security.enableEncryption" in self.options)
        report = replace(report, healthy_peers=peers, reachable_peers=peers)
        user = dig(pod, "spec", "securityContext", "fsGroup", default=999)
        server = pod["spec"]["containers"][0]
        seen = Sighting(pod, server, "mongod", "/usr/bin/mongod", user, user, nested(self.options, ""), self.files)
        points = ["/", *(mount["mountPath"] for mount in server["volumeMounts"]), *self.image_volumes]
        seen = replace(seen, data_path=self.options["storage.dbPath"], mount_points=points)
        return replace(seen, report=report, accounts=Accounts() if state is State.PRIMARY else None)

    def describe(self, name="db", deployments=()):
        owner = find_resource(self.namespace, self.source)
        workloads = find_workloads(self.namespace, self.source, owner)
        found = [(one, list(map(self._sighting, pods_of(self.namespace, one)))) for one in workloads]
        return description(self.namespace, arrange(self.source, "mongodb", owner, found), name, deployments, NOW)

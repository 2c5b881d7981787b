"""Drives the collection as a user does: an inventory, ansible-playbook and kubectl."""

import base64
import copy
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base import gate
from plugins.module_utils._cluster.plan.live import live_cluster
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube, plural
from plugins.module_utils._kubernetes.snapshot import Snapshot
from plugins.module_utils._model.kubernetes.container import pod_security
from plugins.module_utils._mongodb.servers import Servers

IMAGE = os.environ.get("TEST_IMAGE") or "lab.invalid/mongo:8.0"
OLD_IMAGE = "lab.invalid/mongo:7.0"
ON_LAB = IMAGE.startswith("lab.invalid/") and shutil.which("lab") is not None
KINDS = "statefulset,pod,service,serviceaccount,configmap,secret,pdb,pvc,lease,cronjob,job,deployment,networkpolicy"
SECRET_KEYS = re.compile(r"(?i).*password|mongodb-key|tls\.(key|pem)|encryption-key")
TALLIES = []  # Those of the running test, until conftest.py reports them.

with_pbm = pytest.mark.skipif(
    not ON_LAB or not os.environ.get("LAB_PBM_DIR"), reason="needs a lab that was started with LAB_PBM_DIR"
)
long, alone = pytest.mark.long, pytest.mark.alone
lab_only = pytest.mark.skipif(not ON_LAB, reason="needs the lab's network, images or storage classes")


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(1)
    return result


def kubectl(*arguments, stdin=None, check=True, timeout=150):
    done = subprocess.run(["kubectl", *arguments], input=stdin, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout if done.returncode == 0 else done.stderr


def replset(**options):
    return {"name": "rs0", "size": 3, "storage": {"size": "1Gi"}, **options}


@dataclass
class Outcome:
    status: int
    output: str

    @property
    def changed(self):
        return sum(map(int, re.findall(r" changed=(\d+)", self.output)))

    @property
    def skipped(self):
        return len(re.findall(r"^skipping: ", self.output, re.MULTILINE))

    @property
    def steps(self):
        return re.findall(r"^  [\w-]+: (.*)$", self.output, re.MULTILINE)

    def named(self, verb):
        """What the steps that start with `verb` were about, in order and without retries."""
        found = [step.removeprefix(verb).split()[0].rstrip(":,") for step in self.steps if step.startswith(f"{verb} ")]
        return [name for index, name in enumerate(found) if found[index - 1 : index] != [name]]


class Site:
    """A namespace of its own, and the inventory of one cluster in it."""

    def __init__(self, folder, name="db", **variables):
        self.folder, self.name, self.namespace = folder, name, f"test-{secrets.token_hex(4)}"
        self.variables = {"namespace": self.namespace, "image": IMAGE, "replsets": [replset()], "timeout": 120}
        self.variables |= variables
        self.env, self.client_prefix, self.kubeconfig = {}, [], None

    @property
    def rs0(self):
        return self.variables["replsets"][0]

    @rs0.setter
    def rs0(self, options):
        self.variables["replsets"][0] = options

    @contextmanager
    def edited(self):
        """For a change that is meant to be refused or undone."""
        before = copy.deepcopy(self.variables)
        try:
            yield
        finally:
            self.variables = before

    @contextmanager
    def arranged(self):
        """For the inventory that a test starts from. Costs no run if an earlier test has left it so."""
        before = copy.deepcopy(self.variables)
        yield
        if self.variables != before:
            self.run()
        else:
            self.deploy_once()

    def deploy_once(self):
        if f"{self.name}-{self.rs0['name']}" not in self.all("statefulset"):
            self.run()

    def start(self, *arguments, playbook="deploy", env=None, hosts=None, launcher=(), **extra):
        variables = {f"mongodb_{key}": value for key, value in self.variables.items()}
        variables["ansible_python_interpreter"] = sys.executable  # For Ansible's own modules.
        inventory = self.folder / f"inventory-{secrets.token_hex(3)}.yml"
        inventory.write_text(yaml.safe_dump({"mongodb": {"vars": variables, "hosts": hosts or {self.name: {}}}}))
        target = str(playbook) if isinstance(playbook, Path) else f"operatorless.mongodb.{playbook}"
        answers = [f"--extra-vars=mongodb_{key}={value}" for key, value in extra.items()]
        return subprocess.Popen(
            [*launcher, "ansible-playbook", "-i", str(inventory), target, *answers, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"ANSIBLE_NOCOLOR": "1", "PYTHONUNBUFFERED": "1"} | self.env | (env or {}),
        )

    def finish(self, process, fails=False, seconds=420):
        try:
            output = process.communicate(timeout=seconds)[0]
        finally:
            process.kill()
        print(output)
        # pytest's summary has one line for a failure, and a long log may be cut down to that summary.
        cause = " ".join(re.findall(r"^fatal: .*", output, re.MULTILINE))[:1500] or f"status {process.returncode}"
        assert "Traceback" not in output and "Unexpected" not in output, cause
        assert (process.returncode != 0) == fails, cause
        return Outcome(process.returncode, output)

    def run(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def fails(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options), fails=True).output

    def refused(self, *arguments, **options):
        """A run that must fail before its first write."""
        before = self.versions()
        output = self.fails(*arguments, **options)
        after = self.versions()
        assert after == before, f"written: {sorted({key for key, _version in before.items() ^ after.items()})}"
        return output

    def kill_at(self, text, **options):
        output = ""
        with self.start(**options) as process:
            try:
                for line in process.stdout:
                    print(line, end="")
                    output += line
                    if line.startswith("  ") and text in line:
                        return output
            finally:
                process.kill()
        pytest.fail(f"the run ended without saying: {text}")

    def expire_lock(self):
        """Saves the wait for a killed run's lock, in tests that are about something else."""
        time.sleep(0.3)
        self.kubectl("delete", "lease", "--all", check=False)

    def play(self, *arguments, fails=False, env=None, **play):
        playbook = self.folder / "playbook.yml"
        play = {"hosts": "all", "connection": "local", "gather_facts": False, **play}
        playbook.write_text(yaml.safe_dump([play], sort_keys=False))
        return self.finish(self.start(*arguments, playbook=playbook, env=env), fails)

    def module(self, name, options, *arguments, **keywords):
        """The result of one task, failed or not."""
        task = {f"operatorless.mongodb.{name}": options, "register": "result", "ignore_errors": True, **keywords}
        report = {"debug": {"msg": "RESULT {{ result | to_json | b64encode }}"}}
        output = self.play(*arguments, tasks=[task, report]).output
        return json.loads(base64.b64decode(re.search(r'"RESULT ([\w+/=]+)"', output)[1]))

    def info(self):
        return self.module("cluster_info", {})

    def status(self, fails=False, **options):
        """The playbook's output, and its facts by host."""
        env = {"ANSIBLE_SHOW_CUSTOM_STATS": "1"} | options.pop("env", {})
        output = self.finish(self.start(playbook="status", env=env, **options), fails).output
        return output, json.loads(re.search(r"RUN: (.*)", output)[1])["mongodb_status"]

    def create_namespace(self, *labels):
        self.kubectl("create", "namespace", self.namespace)
        if labels:
            self.kubectl("label", "namespace", self.namespace, *labels)
        eventually(lambda: {"default", "kube-root-ca.crt"} <= self.all("serviceaccount,configmap").keys())
        return self

    def account(self, role):
        """The environment of a user who has one of the collection's Roles here, and no other right."""
        text = (Path(__file__).parents[2] / f"rbac/{role}.yml").read_text().replace("CLUSTER", self.name)
        self.kubectl("apply", "-f", "-", stdin=text)
        self.kubectl("create", "rolebinding", role, f"--role=mongodb-{role}", f"--user={role}")
        return {"K8S_AUTH_IMPERSONATE_USER": role}

    def confined(self):
        """From now on, runs have only the Role for deploying."""
        self.env = self.create_namespace("pod-security.kubernetes.io/enforce=restricted").account("deploy")
        return self

    def remove(self):
        self.kubectl("delete", "namespace", self.namespace, "--wait=false", "--ignore-not-found")
        # The namespace controller takes its time, and the next test needs the cores.
        self.kubectl(
            "delete", "cronjob,deployment,statefulset,pod", "--all", "--wait=false", "--grace-period=1", check=False
        )

    def kubectl(self, *arguments, **options):
        elsewhere = [f"--kubeconfig={self.kubeconfig}"] if self.kubeconfig else []
        return kubectl(*elsewhere, "--namespace", self.namespace, *arguments, **options)

    def create(self, kind, name, version="v1", **body):
        document = {"apiVersion": version, "kind": kind, **body, "metadata": {"name": name, **body.get("metadata", {})}}
        self.kubectl("create", "-f", "-", stdin=json.dumps(document))

    def define(self, kind, group):
        """Makes the API server store another project's kind."""
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural(kind)}}
        spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        name = f"{plural(kind)}.{group}"
        document = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
        kubectl("apply", "-f", "-", stdin=json.dumps(document | {"metadata": {"name": name}}))
        kubectl("wait", "--for=condition=Established", f"crd/{name}")

    def patch(self, kind, name, changes):
        self.kubectl("patch", kind, name, "--type=merge", "-p", json.dumps(changes))

    def get(self, kind, name):
        return json.loads(self.kubectl("get", kind, name, "-o", "json"))

    def all(self, kind):
        return {item["metadata"]["name"]: item for item in json.loads(self.kubectl("get", kind, "-o", "json"))["items"]}

    def versions(self):
        """Every object's resourceVersion, once the controllers have come to rest."""

        def read():
            items = json.loads(self.kubectl("get", KINDS, "-o", "json"))["items"]
            found = {(item["kind"], item["metadata"]["name"]): item["metadata"]["resourceVersion"] for item in items}
            owners = [owner for item in items for owner in item["metadata"].get("ownerReferences", [])]
            # The pod of a deleted Job is about to go too.
            return None if any(o["kind"] == "Job" and ("Job", o["name"]) not in found for o in owners) else found

        return eventually(lambda: [first] if (first := read()) is not None and first == read() else None)[0]

    def uids(self):
        return {name: pod["metadata"]["uid"] for name, pod in self.all("pod").items()}

    def nodes(self):
        return {name: pod["spec"].get("nodeName") for name, pod in self.all("pod").items()}

    def delete_pods(self, *arguments):
        """kubectl waits for one after the other, and can then take a new pod for the old one of the same name."""
        uids = self.uids()
        deleted = self.kubectl("delete", "pod", *arguments, "--wait=false", "--output=name").split()
        old = {uids[name.removeprefix("pod/")] for name in deleted}
        eventually(lambda: old.isdisjoint(self.uids().values()), seconds=150)

    def replaced_since(self, uids):
        return {name for name, uid in self.uids().items() if uids.get(name, uid) != uid}

    def ready(self):
        return {
            name
            for name, pod in self.all("pod").items()
            if "deletionTimestamp" not in pod["metadata"]
            and any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", []))
        }

    def secret(self, name):
        return {key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}

    def lines(self, pod, prefix):
        return [line for line in self.kubectl("logs", pod).splitlines() if line.startswith(prefix)]

    @contextmanager
    def servers(self):
        kube = Kube(resolve({"kubeconfig": self.kubeconfig}), self.namespace)
        objects = Snapshot(kube, self.name)
        cluster = live_cluster(objects, self.name, self.namespace)
        with closing(Servers(kube, cluster)) as servers, gate.opened(lambda: None):  # As a user's own shell may.
            yield servers, cluster, objects

    @contextmanager
    def server(self, target):
        """A member by its pod's name, a replset's primary by the replset's name, or "mongos"."""
        with self.servers() as (servers, cluster, objects):
            component = next(
                component
                for component in cluster.components
                if target == component.name or target.startswith(f"{component.service}-")
            )
            if target == "mongos":
                yield servers.router(objects)
            elif target == component.name:
                yield servers.primary(objects, component)
            else:
                servers.reports(objects, [component])
                yield servers.member(component, target)

    def mongo(self, target, command, database="admin"):
        with self.server(target) as server:
            return server.run(command, database, seconds=90)

    def documents(self, target, database, collection):
        with self.server(target) as server:
            return server.find(database, collection, sort=[("_id", 1)])

    def keep(self, *ids, w="majority"):
        """Puts these documents in app.kept, unless they are there."""
        updates = [{"q": {"_id": key}, "u": {"_id": key}, "upsert": True} for key in ids]
        self.mongo("rs0", {"update": "kept", "updates": updates, "writeConcern": {"w": w}}, "app")

    def on_volume(self, claim, script):
        """Runs a script in a pod that has the claim at /volume, and returns its output."""
        name = f"shell-{secrets.token_hex(3)}"
        container = {"name": "shell", "image": IMAGE, "command": ["bash", "-ec", script]}
        container |= {"workingDir": "/volume", "volumeMounts": [{"name": "volume", "mountPath": "/volume"}]}
        volumes = [{"name": "volume", "persistentVolumeClaim": {"claimName": claim}}]
        container["securityContext"] = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        spec = {"restartPolicy": "Never", "containers": [container], "volumes": volumes}
        self.create("Pod", name, spec=spec | {"securityContext": pod_security({})})
        eventually(lambda: self.get("pod", name)["status"]["phase"] in ("Succeeded", "Failed"))
        phase, output = self.get("pod", name)["status"]["phase"], self.kubectl("logs", name)
        self.kubectl("delete", "pod", name)
        assert phase == "Succeeded", output
        return output

    def take_volume(self, other, claim):
        """Removes the other site, and binds the volume of its claim to one of the same name here."""
        spec = other.get("pvc", claim)["spec"]
        kubectl("patch", "pv", spec["volumeName"], "-p", '{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}')
        other.kubectl("delete", "cronjob,job,statefulset,pod", "--all", "--grace-period=1")
        other.kubectl("delete", "pvc,secret,configmap", "--all")
        rebound = {"claimRef": {"namespace": self.namespace, "name": claim, "uid": None, "resourceVersion": None}}
        kubectl("patch", "pv", spec["volumeName"], "-p", json.dumps({"spec": rebound}))
        self.create("PersistentVolumeClaim", claim, spec=spec)
        eventually(lambda: self.get("pvc", claim)["status"]["phase"] == "Bound")
        kubectl("patch", "pv", spec["volumeName"], "-p", '{"spec": {"persistentVolumeReclaimPolicy": "Delete"}}')

    def members(self, name="rs0"):
        config = self.mongo(name, {"replSetGetConfig": 1})["config"]
        return {member["host"].partition(".")[0]: member for member in config["members"]}

    def term(self, name="rs0"):
        return self.mongo(name, {"replSetGetStatus": 1})["term"]

    def balancing(self):
        return self.mongo("mongos", {"balancerStatus": 1})["mode"] != "off"

    def primary(self, name="rs0"):
        with self.server(name) as server:
            return server.pod

    def agree_on_a_primary(self, name="rs0"):
        """Until they do, one that has yet to find the primary can call another election."""
        pods = [pod for pod in self.all("pod") if re.fullmatch(rf"{self.name}-{name}-\d+", pod)]
        answers = [self.mongo(pod, {"hello": 1}) for pod in pods]
        primaries = {answer["me"] for answer in answers if answer["isWritablePrimary"]}
        return len(primaries) == 1 and {answer.get("primary") for answer in answers} == primaries

    def client(self, mode, user="admin", secret=None):
        """A real driver inside the cluster's network, given the connection Secret and nothing else."""
        script = str(Path(__file__).with_name("client.py"))
        process = subprocess.Popen(
            ["lab", "exec", "--", *self.client_prefix, sys.executable, script, mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps(secret or self.secret(f"{self.name}-{user}-connection")), file=process.stdin, flush=True)
        return process

    def probe(self, user="admin"):
        return json.loads(self.client("probe", user).communicate(timeout=90)[0])

    def login(self, user="admin", secret=None):
        """What a new client gets: its roles, or else MongoDB's error code or the driver's error."""
        return json.loads(self.client("login", user, secret).communicate(timeout=90)[0])

    def secret_values(self):
        """Each password and key, and a line from each private key, both plain and as Kubernetes stores them."""
        found = set()
        for secret in self.all("secret").values():
            for key in filter(SECRET_KEYS.fullmatch, secret["data"]):
                lines = base64.b64decode(secret["data"][key]).decode().splitlines()
                lines = [line.strip('"')[-40:] for line in lines if len(line) > 8 and "-----" not in line]
                found |= {secret["data"][key], *lines}
        return found

    def quietly(self, *arguments, fails=False, seconds=420, **options):
        """A run at the highest verbosity, which must show no secret, old or new."""
        before = self.secret_values()
        outcome = self.finish(self.start("-vvv", "--diff", *arguments, **options), fails, seconds)
        assert [value for value in before | self.secret_values() if value in outcome.output] == [], "a secret shows"
        return outcome

    @contextmanager
    def tallied_writer(self, mode="write", user="admin", secret=None):
        """Writes with `w: majority` all through the block, and then fills in what became of the writes."""
        tally = {}
        with self.client(mode, user, secret) as process:
            try:
                assert process.stdout.readline() == "writing\n"
                yield tally
                tally |= json.loads(process.communicate(timeout=120)[0])
            finally:
                process.kill()
        print(tally)
        TALLIES.append(tally)

    @contextmanager
    def writer(self, mode="write", user="admin", secret=None):
        """Fails the test if a write in the block fails or is lost."""
        if not ON_LAB:  # Only the lab lets a client reach the pods.
            yield {}
            return
        with self.tallied_writer(mode, user, secret) as tally:
            yield tally
        assert tally["acknowledged"] > 0
        assert (tally["failed"], tally["lost"]) == ([], [])

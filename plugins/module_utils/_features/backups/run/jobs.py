"""Runs a backup Job to its end, passing its steps on."""

from __future__ import annotations

import secrets

import yaml

from ...._base.data import Json, condition, dig, label, merged, name_of
from ...._base.errors import Failure
from ...._base.quantity import duration
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._engine.diagnosis import (
    claim_warnings,
    container_log,
    is_never_provisioned,
    last_words,
    warnings_about,
)
from ...._kubernetes import writes
from ...._model.kubernetes import meta, pods
from ...._model.kubernetes.objects import Objects, creation
from ...._model.kubernetes.secrets import secret
from ...._model.spec import Backup, Store
from ..manifests.agent import AGENT_CONTAINER
from ..manifests.jobs import CONTENTS_CONTAINER, job, job_scripts, probe_job
from .gauges import Gauge, news

_MOST_RESULTS = 200_000


class Jobs:
    def __init__(self, run: ClusterRun, backup: Backup) -> None:
        self._run, self._kube, self._backup = run, run.kube, backup

    def new_name(self, task: str) -> str:
        return self._run.cluster.job_name(f"{task.partition('_')[0]}-{secrets.token_hex(3)}")

    def run(
        self, *arguments: str, source: Store | None = None, config: Json | None = None, gauge: Gauge | None = None
    ) -> list[str]:
        name = self.new_name(arguments[0])
        self.start(name, list(arguments), source, config)
        pod = self.follow(name, gauge)
        results = marked(self._kube.log(pod, AGENT_CONTAINER, _MOST_RESULTS), "result: ") if pod else []
        self.discard(name)
        return results

    def probe(self) -> None:
        name = self.new_name("probe")
        self._create(probe_job(self._run.cluster, self._backup, name))
        try:
            self.follow(name)
        finally:
            self.discard(name)

    def start(self, name: str, arguments: list[str], source: Store | None = None, config: Json | None = None) -> None:
        cluster = self._run.cluster
        self._create(creation(job_scripts(cluster, self._backup)).wanted)
        wanted = job(cluster, self._backup, name, arguments, source, config is not None)
        self.create(wanted, {} if config is None else {"pbm.yaml": yaml.safe_dump(config)})

    def create(self, wanted: Json, files: dict[str, str]) -> None:
        """The files may hold credentials. They are a Secret of the Job's name, which goes when the Job goes."""
        made, name = self._create(wanted), name_of(wanted)
        if files:
            owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": made["metadata"]["uid"]}
            self._create(merged(secret(self._run.cluster, name, files), {"metadata": {"ownerReferences": [owner]}}))

    def discard(self, name: str) -> None:
        self._run.persist(writes.delete, self._kube, "Job", name, {})

    def _create(self, wanted: Json) -> Json:
        """Its name is new, or a hash, so one that is there is the same."""

        def attempt() -> Json:
            return self._kube.get(wanted["kind"], name_of(wanted)) or writes.create(self._kube, wanted)

        return self._run.persist(attempt)

    def follow(self, name: str, gauge: Gauge | None = None) -> str | None:
        """Returns its pod. Once it runs, its own deadline bounds the wait. One that fails is kept, to be looked at."""
        said: set[str] = set()
        deadline = Deadline(self._run.timeout)
        while True:
            live = self._kube.get("Job", name)
            pod = next(iter(self._kube.select("Pod", {"batch.kubernetes.io/job-name": name})), None)
            state: Json = next((item["state"] for item in pods.statuses(pod) if item["name"] == AGENT_CONTAINER), {})
            running = state.keys() & {"running", "terminated"}
            log = container_log(self._kube, name_of(pod), AGENT_CONTAINER) if pod and running else ""
            for line in marked(log, "step: "):
                if line not in said:
                    said.add(line)
                    self._run.say(line)
            if pod and dig(state, "terminated", "exitCode") == 0:
                self._await_contents(name_of(pod))
                return name_of(pod)
            if condition(live, "Complete"):  # Long ago, and its pod has been cleared away.
                return None
            if live is None or "terminated" in state or condition(live, "Failed") or condition(live, "FailureTarget"):
                raise self._failure(name, live, log)
            created = live["metadata"]["creationTimestamp"].removesuffix("Z")
            hopeless = pods.is_failing(pod) or is_never_provisioned(self._kube, pod, created)
            if not running and (hopeless or deadline.expired):
                events = claim_warnings(self._kube, pod) + warnings_about(self._kube, pod or live)
                self.discard(name)  # Or it might start later, with nobody watching.
                raise Failure(
                    "\n".join([f"Job {name} did not start: {pods.situation(pod) or 'it is Pending'}", *events])
                )
            if deadline.news_is_due():
                latest = news(gauge, log) if running else pods.situation(pod)
                self._run.say(f"Job {name} has taken {duration(deadline.elapsed)}: {latest or 'it is working'}")
            deadline.pause()

    def _await_contents(self, name: str) -> None:
        """The container that describes and seals a backup bounds its own time."""
        deadline = Deadline(0)
        while not pods.is_failing(pod := self._kube.get("Pod", name)):
            states = [item["state"] for item in pods.statuses(pod) if item["name"] == CONTENTS_CONTAINER]
            if not states:
                return
            if ended := states[0].get("terminated"):
                log = container_log(self._kube, name, CONTENTS_CONTAINER)
                for line in marked(log, "step: "):
                    self._run.say(line)
                if ended["exitCode"]:
                    lines = [f"The backup was taken, but pod {name} could not seal it.", *last_words(log)]
                    raise Failure("\n  ".join(lines))
                return
            deadline.pause()

    def _failure(self, name: str, live: Json | None, log: str) -> Failure:
        reason = dig(condition(live, "FailureTarget") or condition(live, "Failed"), "reason")
        ending = (
            "ran past mongodb_backup.timeout" if reason == "DeadlineExceeded" else "failed" if live else "was deleted"
        )
        lines = [f"Job {name} {ending}.", *(f"  {line}" for line in last_words(log))]
        if "No member is in touch" in log and self._backup.image and self._run.cluster.tls.enabled:
            lines.append("If the set has a primary, check that mongodb_backup.image has openssl, which the Job needs.")
        return Failure("\n".join(lines))


def marked(log: str, mark: str) -> list[str]:
    return [line.removeprefix(mark) for line in log.splitlines() if line.startswith(mark)]


def job_pods(run: ClusterRun, objects: Objects) -> list[Json]:
    ours = objects.select("Pod", meta.owner_labels(run.cluster.name))
    return [pod for pod in ours if label(pod, meta.TASK) and dig(pod, "status", "phase") == "Running"]

"""The credentials module: keeps the Secrets, and has running servers load their certificate."""

from __future__ import annotations

import time
from typing import NoReturn

from ...._base.data import Json, name_of
from ...._base.errors import Transient
from ...._base.task import Task
from ...._cluster.plan.identity import plan_record
from ...._engine.cluster_run import ClusterRun, cluster_run
from ...._engine.run import LookAgain
from ...._engine.waiting import wait_until_clear
from ...._kubernetes import writes
from ...._kubernetes.streams import execute
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import tls_secret
from ...._model.reports import Reports, all_of
from ...._model.spec import Component
from ...._model.steps import Patch, Step
from ...._mongodb.server import LoginRefused
from ...._mongodb.servers import side_by_side
from ...backups.run.running import await_backups
from ...tls.manifests import REFRESH_CERTIFICATE, fingerprints
from ...tls.plan.certificates import AwaitServers, Delay, Reload, served, until_servers
from ...tls.plan.issuing import issuing_advice, unissued
from ..plan.credentials import Asked, AwaitIssue, plan_credentials
from .users import mend_manager


def credentials(task: Task) -> None:
    with cluster_run(task) as run:
        keep_credentials(run, insist=False)


def keep_credentials(run: ClusterRun, insist: bool, asked: Asked | None = None) -> None:
    """Unless it is to `insist`, it leaves what needs a server that is broken: a rollout may be about to mend that."""

    def plan(objects: Objects) -> list[Step]:
        run.servers.forget_secrets()
        steps = plan_record(objects, run.cluster)
        steps += plan_credentials(objects, run.cluster, run.now(), _reports(run, objects), asked)
        return steps if insist else until_servers(steps)

    def perform(step: Step) -> None:
        match step:
            case Reload():
                _reload(run, step, insist or step.pods is None)
            case Delay():
                time.sleep(step.seconds)
            case AwaitServers():
                wait_until_clear(
                    run, lambda: _silent(run), "every server to answer", lambda: "Run deploy to mend them."
                )
                raise LookAgain
            case AwaitIssue():
                await_issue(run)
            case _:
                if isinstance(step, Patch) and step.name == run.cluster.tls_secret:
                    await_backups(run)  # PBM's agents restart when their CAs change.
                run.write(step)
                run.servers.forget_secrets()

    run.converge(plan, perform)


def _reports(run: ClusterRun, objects: Objects) -> Reports:
    return all_of(run.servers.reports(objects, run.cluster.components)) if run.cluster.tls.enabled else {}


def _silent(run: ClusterRun) -> str:
    objects = run.look()
    return ", ".join(pod for pod, found in served(objects, run.cluster, _reports(run, objects)).items() if not found)


def await_issue(run: ClusterRun) -> NoReturn:
    wait_until_clear(
        run,
        lambda: unissued(run.look(), run.cluster, run.now()),
        "cert-manager",
        lambda: issuing_advice(run.look(), run.cluster),
    )
    raise LookAgain


def _reload(run: ClusterRun, step: Reload, insist: bool) -> None:
    done: set[str] = set()
    if run.cluster.sharded:
        mend_manager(run)

    def load(component: Component, pod: Json) -> str:
        name = name_of(pod)
        try:
            writes.nudge(run.kube, name)
            execute(
                run.kube, name, component.groups[0].container, ["bash", "-c", REFRESH_CERTIFICATE, "-", step.checksum]
            )
            run.servers.managing(component, pod).run({"rotateCertificates": 1}, seconds=30)
            if fingerprints(run.servers.certificate(component, pod)) != [step.fingerprint]:
                return f"{name} still serves another certificate"
        except (Transient, LoginRefused) as error:
            if insist or not isinstance(error, LoginRefused):
                return str(error)
        done.add(pod["metadata"]["uid"])
        return ""

    def obstacle() -> str:
        run.require_lock()
        objects = run.look()
        due = [
            (component, pod)
            for component in run.cluster.components
            for pod in run.servers.running(objects, component)
            if tls_secret(pod) and pod["metadata"]["uid"] not in done and name_of(pod) in (step.pods or [name_of(pod)])
        ]
        return "; ".join(filter(None, side_by_side(lambda pair: load(*pair), due)))

    wait_until_clear(run, obstacle, "the servers to load their certificate", lambda: "Mend the cause and run again.")

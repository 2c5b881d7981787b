"""The credentials module: keeps the Secrets, and has running servers load their certificate."""

from __future__ import annotations

import time
from typing import NoReturn

from .._data import Json, name_of
from .._errors import Transient
from .._kube import writes
from .._kube.streams import execute
from .._manifests.certificates import fingerprints
from .._manifests.scripts import REFRESH_CERTIFICATE
from .._mongo.server import LoginRefused
from .._plan.certificates import AwaitServers, Delay, Reload, served, until_servers
from .._plan.credentials import Asked, AwaitIssue, plan_credentials
from .._plan.identity import plan_record
from .._plan.issuing import issuing_advice, unissued
from .._plan.objects import Objects
from .._plan.pods import tls_secret
from .._plan.reports import Reports, all_of
from .._plan.steps import Patch, Step
from .._spec.model import Unit
from .._task import Task
from .backup_gate import await_backups
from .cluster_run import ClusterRun, cluster_run
from .run import LookAgain
from .servers import side_by_side
from .users import mend_manager
from .waiting import wait_until_clear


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
                    await_backups(run)  # PBM's agents restart when their authorities change.
                run.write(step)
                run.servers.forget_secrets()

    run.converge(plan, perform)


def _reports(run: ClusterRun, objects: Objects) -> Reports:
    return all_of(run.servers.reports(objects, run.cluster.units)) if run.cluster.tls.enabled else {}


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

    def load(unit: Unit, pod: Json) -> str:
        name = name_of(pod)
        try:
            writes.nudge(run.kube, name)
            execute(run.kube, name, unit.groups[0].container, ["bash", "-c", REFRESH_CERTIFICATE, "-", step.checksum])
            run.servers.managing(unit, pod).run({"rotateCertificates": 1}, seconds=30)
            if fingerprints(run.servers.certificate(unit, pod)) != [step.fingerprint]:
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
            (unit, pod)
            for unit in run.cluster.units
            for pod in run.servers.running(objects, unit)
            if tls_secret(pod) and pod["metadata"]["uid"] not in done and name_of(pod) in (step.pods or [name_of(pod)])
        ]
        return "; ".join(filter(None, side_by_side(lambda pair: load(*pair), due)))

    wait_until_clear(run, obstacle, "the servers to load their certificate", lambda: "Mend the cause and run again.")

"""Has running servers load their certificate, and waits for cert-manager."""

from __future__ import annotations

from typing import NoReturn

from ..._base.data import Json, name_of
from ..._base.errors import LookAgain, Transient
from ..._base.threads import side_by_side
from ..._engine.cluster_run import ClusterRun
from ..._kubernetes import writes
from ..._kubernetes.streams import execute
from ..._model.component import Component
from ..._model.kubernetes.objects import Objects
from ..._model.kubernetes.pods import former, tls_secret
from ..._model.reports import Reports, all_of
from ..._mongodb.server import LoginRefused
from .manifests.certificates import REFRESH_CERTIFICATE, fingerprints
from .plan.certificates import Reload, served
from .plan.issuing import issuing_advice, unissued


def tls_reports(run: ClusterRun, objects: Objects) -> Reports:
    return all_of(run.servers.reports(objects, run.cluster.components)) if run.cluster.tls.enabled else {}


def silent_servers(run: ClusterRun) -> str:
    objects = run.look()
    return ", ".join(pod for pod, found in served(objects, run.cluster, tls_reports(run, objects)).items() if not found)


def await_issue(run: ClusterRun) -> NoReturn:
    run.wait(
        lambda: unissued(run.look(), run.cluster, run.now()),
        "cert-manager",
        lambda: issuing_advice(run.look(), run.cluster),
    )
    raise LookAgain


def reload_certificate(run: ClusterRun, step: Reload, insist: bool) -> None:
    done: set[str] = set()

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
        objects = run.look()
        due = [
            (component, pod)
            for component in run.cluster.components
            for pod in run.servers.running(objects, component)
            if tls_secret(pod) and not former(pod) and pod["metadata"]["uid"] not in done
            if name_of(pod) in (step.pods or [name_of(pod)])
        ]
        return "; ".join(filter(None, side_by_side(lambda pair: load(*pair), due)))

    run.wait(obstacle, "the servers to load their certificate", lambda: "Mend the cause and run again.")

"""Keeps the Secrets of logins and TLS, and has running servers load their certificate."""

from __future__ import annotations

import time

from ...._base.errors import LookAgain
from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.record import plan_record
from ...._model.steps import Step
from ...tls.plan.certificates import AwaitServers, Delay, Reload, certificate_unknown, until_servers
from ...tls.plan.checks import has_expired
from ...tls.run import await_issue, reload_certificate, silent_servers, tls_reports
from ..plan.credentials import Asked, AwaitIssue, plan_credentials
from .users import mend_manager


def keep_credentials(run: ClusterRun, insist: bool = False, asked: Asked | None = None) -> None:
    """Unless it is to `insist`, it leaves what needs a server that is broken: a rollout may be about to mend that."""

    delayed = False  # Clients need that time once, however often the rest is planned again.

    def plan(objects: Objects) -> list[Step]:
        run.servers.forget_secrets()
        reports = tls_reports(run, objects)
        run.ask_again(objects, certificate_unknown(objects, run.cluster, reports))
        steps = plan_record(objects, run.cluster) + plan_credentials(objects, run.cluster, run.now(), reports, asked)
        steps = [step for step in steps if not (delayed and isinstance(step, Delay))]
        return steps if insist else until_servers(steps)

    def perform(step: Step) -> None:
        nonlocal delayed
        match step:
            case Reload():
                if run.cluster.sharded:
                    mend_manager(run)
                reload_certificate(run, step, insist or step.pods is None)
            case Delay():
                time.sleep(step.seconds)
                delayed = True
            case AwaitServers():
                run.wait(lambda: silent_servers(run), "every server to answer", lambda: "Run deploy to mend them.")
                raise LookAgain
            case AwaitIssue():
                await_issue(run)
            case _:
                run.write(step)
                run.servers.forget_secrets()

    expired = has_expired(run.look(), run.cluster, run.now())
    run.converge(plan, perform)
    if expired and not run.task.check_mode:  # Servers that want to see a certificate could not be reached until now.
        asked = None  # The new certificate has been made.
        run.converge(lambda objects: [step for step in plan(objects) if isinstance(step, Reload)], perform)

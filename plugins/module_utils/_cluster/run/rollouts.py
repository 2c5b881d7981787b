"""The member_auth and encryption modules."""

from __future__ import annotations

from functools import partial

from ..._base.errors import Failure
from ..._engine.cluster_run import ClusterRun
from ..._features.encryption.plan.refills import plan_change_end, require_confirmed, unlike
from ..._features.members.plan.survey import Request
from ..._features.members.run.supervisor import Supervisor, roll_out
from ..._features.sharding.run.rollout import balancer_at_rest
from ..._features.storage.plan.growth import require_deployed_storage
from ..._features.tls.plan.auth_mode import modes_ahead
from ..._model.component import WORKLOAD_PARTS, Component
from ..._model.kubernetes.claims import claims_of
from ..._model.kubernetes.objects import Objects
from ..._model.reports import State
from ..._model.steps import Step
from ..plan.rollouts import forecast_auth_modes, forecast_encryption, plan_templates, require_rolled_out


def member_auth(run: ClusterRun) -> None:
    def forecast(objects: Objects) -> list[Step]:
        if steps := forecast_auth_modes(run.cluster):
            require_rolled_out(objects, run.cluster)
        return steps

    run.require_running()
    if run.forecast(forecast) and not run.task.check_mode:
        with balancer_at_rest(run, True):
            _roll(run)  # Every pod must have the present mode before any gets the next.
            for mode in modes_ahead(run.cluster):
                run.say(f"move the members' login to {mode}")
                run.cluster = run.cluster.having(cluster_auth_mode=mode)
                _roll(run)


def encryption(run: ClusterRun) -> None:
    def forecast(objects: Objects) -> list[Step]:
        reports = run.servers.reports(objects, run.cluster.replsets, thorough=True)
        if steps := forecast_encryption(objects, run.cluster, reports):
            require_rolled_out(objects, run.cluster)
        if not run.task.check_mode:
            require_confirmed(run.cluster, steps)
        return steps

    run.require_running()
    if run.forecast(forecast) and not run.task.check_mode:
        with balancer_at_rest(run, True):
            _roll(run)
            for component in run.cluster.replsets:
                _refill(run, component)
            run.converge(lambda objects: plan_change_end(run.record(objects)))
            run.read_cluster()
            _roll(run)


def _roll(run: ClusterRun) -> None:
    for components in filter(None, map(run.cluster.components_of, WORKLOAD_PARTS)):
        templates = partial(plan_templates, cluster=run.cluster, components=components)
        run.converge(templates)
        roll_out(run, components)
        run.converge(templates)  # Now no pod uses the earlier files.


def _refill(run: ClusterRun, component: Component) -> None:
    """Only a member that has said how it runs loses its volume."""
    due: dict[str, bool] = {}
    syncing: set[str] = set()

    def silent() -> str:
        nonlocal due, syncing
        reports = run.servers.reports(objects := run.look(), [component], thorough=True)[component.name]
        due = unlike(objects, run.cluster, component, reports)
        syncing = {pod for pod, report in reports.items() if report.state is State.SYNCING} - due.keys()
        return ", ".join(pod for pod, sure in due.items() if not sure)

    run.wait(silent, "every member to say whether it is encrypted")
    if not due:
        return
    objects = run.look()
    for group in component.groups:
        require_deployed_storage(objects, run.cluster, group)
    wipes = frozenset(claim["metadata"]["uid"] for pod, claim in claims_of(objects, component).items() if pod in due)
    Supervisor(
        run, [component], Request(reshape=False, rolls=False, wipes=wipes, restarted=frozenset(syncing))
    ).supervise()
    run.wait(silent, "every member to say whether it is encrypted")
    if due:
        raise Failure(f"{', '.join(due)} came back with the encryption that it had. Does a hook change how it starts?")

"""The join module."""

from __future__ import annotations

from ...._base.errors import Refusal
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._model.kubernetes.objects import Objects
from ...._model.sites import Join
from ...._model.steps import Step
from ..plan.joining import Sighting, plan_joined, plan_scout
from ..plan.sharing import (
    essentials_lacking,
    passwords_lacking,
    plan_sharing,
    plan_succession,
    require_read,
    with_prefix,
)
from .holdings import read_holdings
from .scout import scout

# In one playbook, the first site's run may take its lock a little later than this one.
_IDLE_SECONDS = 20


def join(run: ClusterRun) -> None:
    if run.cluster.join:
        _join_seeds(run, run.cluster.join)
    elif run.cluster.sites:
        _await_first_site(run)
        run.converge(lambda objects: _sharing(run, objects))
        run.converge(lambda objects: plan_succession(objects, run.cluster))


def _join_seeds(run: ClusterRun, asked: Join) -> None:
    seen: dict[str, Sighting] = {}
    run.converge(lambda objects: plan_scout(objects, run.cluster, asked), lambda _step: seen.update(scout(run, asked)))
    run.converge(lambda objects: plan_joined(objects, run.cluster, asked, seen))


def _sharing(run: ClusterRun, objects: Objects) -> list[Step]:
    if not (held := read_holdings(objects, run.cluster)):
        return []
    require_read(objects, run.cluster, held)
    return plan_sharing(objects, with_prefix(objects, run.cluster, held), held, run.now())


def _await_first_site(run: ClusterRun) -> None:
    """For as long as a run is at work there."""
    idle, patience, locked = Deadline(_IDLE_SECONDS), Deadline(run.timeout), ""
    while not run.task.check_mode and (held := read_holdings(objects := run.look(), run.cluster)) and not held.problem:
        essential = essentials_lacking(objects, run.cluster, held)
        if not (lacking := essential or passwords_lacking(objects, run.cluster, held)):
            return
        if held.locked != locked:
            locked = held.locked
            idle.extend()
            patience.extend()
        if not essential and idle.expired:
            run.task.warnings.append(f"{lacking}. Deploy {held.site}, and then this site again.")
            return
        if patience.expired:
            raise Refusal(f"{lacking}. Deploy {held.site} first, or both sites in one run.")
        run.say(f"wait, because {lacking}")
        patience.pause()

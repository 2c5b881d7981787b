"""Restarts across a whole cluster, with its balancer at rest."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._model.component import WORKLOAD_PARTS
from ...._model.unfinished import BalancerPause
from ...members.plan.survey import Request
from ...members.run.supervisor import Supervisor
from ..plan import ROLLOUT_PAUSE
from .shards import pause_balancer, resume_balancer


@contextmanager
def balancer_at_rest(run: ClusterRun, needed: bool) -> Iterator[None]:
    """It ends only a rollout's own pause, also one that a killed run left."""

    def is_routed() -> bool:
        return run.cluster.sharded and bool(run.servers.running(run.look(), run.cluster.entrance))

    def resume() -> None:
        # A deploy of a stopped cluster starts its routers last, and ends the pause after that.
        if run.cluster.sharded and run.record().find(BalancerPause) == ROLLOUT_PAUSE and (was_routed or is_routed()):
            resume_balancer(run)

    was_routed = is_routed()
    if needed:
        pause_balancer(run, ROLLOUT_PAUSE)
    try:
        yield
    except Failure:
        with suppress(Failure):  # The next run starts it, and the first failure is the one to tell.
            resume()
        raise
    resume()


def restart_after(run: ClusterRun, since: datetime, request: Callable[[], Request]) -> None:
    """For the pods that started before a credential changed. It leaves the balancer paused."""
    pause_balancer(run)
    time.sleep(max(0, (since - run.now()).total_seconds() + 1))
    for part in WORKLOAD_PARTS:
        Supervisor(run, run.cluster.components_of(part), request()).supervise()

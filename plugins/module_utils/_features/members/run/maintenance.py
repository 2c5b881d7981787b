"""Enters and ends maintenance mode. The pod is marked throughout, for the run that follows a kill."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...._base.errors import Failure, Stale
from ...._engine.cluster_run import ClusterRun
from ...._kubernetes import writes
from ...._model.kubernetes import meta
from ...._model.steps import Restart
from ...._mongodb import replset
from ...._mongodb.server import CommandError, Server
from ..plan.steps import EndMaintenance

_NOT_SECONDARY = 95


@contextmanager
def in_maintenance(run: ClusterRun, step: Restart) -> Iterator[None]:
    member = _member(run, step)
    try:
        _mark(run, step, "true")
        replset.set_maintenance(member, True)
    except Failure as failure:  # The mode only spares the routers a wait, so the restart may do without.
        if isinstance(failure, CommandError) and failure.code == _NOT_SECONDARY:
            raise Stale(f"{step.pod} is no longer a secondary") from failure
    try:
        yield
    except Failure:
        with suppress(Failure):  # The pod may stay.
            replset.set_maintenance(member, False)
            _mark(run, step, None)
        raise


def end_maintenance(run: ClusterRun, step: EndMaintenance) -> None:
    if step.entered:
        replset.set_maintenance(_member(run, step), False)
    _mark(run, step, None)


def _member(run: ClusterRun, step: Restart | EndMaintenance) -> Server:
    return run.servers.member(run.cluster.component(step.component), step.pod)


def _mark(run: ClusterRun, step: Restart | EndMaintenance, value: str | None) -> None:
    writes.patch(run.kube, "Pod", step.pod, {"metadata": {"uid": step.uid, "annotations": {meta.MAINTENANCE: value}}})

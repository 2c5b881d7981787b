"""What a move of volumes needs beside the refills."""

from __future__ import annotations

from ..._engine.cluster_run import ClusterRun
from ..._model.component import Component
from ..._model.kubernetes.objects import Objects
from ..._model.reports import Reports, Stock, all_of, current_primary
from ..._model.steps import Step
from ..._mongodb import inspect
from ..volumes.plan.recreation import after, plan_unfinished
from ..volumes.run import Expansion, with_unfinished
from .plan.moves import moves_of, plan_beginning, plan_end


def observe_stocks(run: ClusterRun, objects: Objects, reports: dict[str, Reports]) -> dict[str, Stock]:
    objects = after(objects, plan_unfinished(objects, run.cluster.name, ()))  # A killed move may lack its StatefulSet.
    moving = {move.component.name for move in moves_of(objects, run.cluster, all_of(reports)) if move.due}
    primaries = {name: current_primary(reports[name]) for name in sorted(moving & reports.keys())}
    return {
        name: inspect.stock(run.servers.member(run.cluster.component(name), primary))
        for name, primary in primaries.items()
        if primary and run.servers.reaches(primary)
    }


def begin_moves(run: ClusterRun, statefulsets: list[str], reports: dict[str, Reports]) -> None:
    def plan(objects: Objects) -> list[Step]:
        moves = moves_of(objects, run.cluster, all_of(reports))
        return plan_beginning(objects, run.cluster, [move for move in moves if move.group.statefulset in statefulsets])

    run.converge(with_unfinished(run, plan), Expansion(run).perform)


def end_moves(run: ClusterRun, components: list[Component]) -> None:
    def plan(objects: Objects) -> list[Step]:
        return plan_end(run.record(objects), components, [move for move in moves_of(objects, run.cluster) if move.due])

    run.converge(plan)

"""The expose module."""

from __future__ import annotations

from ..._engine.cluster_run import ClusterRun
from ..._model.component import Part
from .plan import plan_exposure


def keep_exposure(run: ClusterRun) -> None:
    components = run.cluster.components_of(*map(Part, run.task.options["parts"]))
    run.converge(lambda objects: plan_exposure(objects, run.cluster, components))

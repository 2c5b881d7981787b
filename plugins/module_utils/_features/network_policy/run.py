"""The network_policy module."""

from __future__ import annotations

from ..._engine.cluster_run import ClusterRun
from .plan import plan_network_policy


def keep_network_policy(run: ClusterRun) -> None:
    run.converge(lambda objects: plan_network_policy(objects, run.cluster))

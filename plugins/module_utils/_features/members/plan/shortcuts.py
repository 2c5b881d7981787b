"""Finds the members that are about to lose time to a timer of MongoDB's."""

from __future__ import annotations

from ...._base.data import is_terminating
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods
from ...._model.reports import Reports, State, current_primary, is_outdated_view, voting_hosts


def outdated_peers(component: Component, reports: Reports) -> dict[str, list[str]]:
    """For each member, the addresses at which it still tries to reach a pod that has been replaced."""
    found = {
        pod: [
            component.address(peer)
            for peer in reports
            if is_outdated_view(report, component.address(peer), reports[peer])
        ]
        for pod, report in reports.items()
    }
    return {pod: addresses for pod, addresses in found.items() if addresses}


def new_sources(objects: Objects, cluster: Cluster, component: Component, reports: Reports) -> dict[str, str]:
    """The primary, for each voting secondary that copies from a stopping member, or from none while one stops.

    By itself it would wait for a heartbeat that shows another member ahead, and majority writes would wait with it.
    """
    stopping = [
        component.address(name)
        for name, pod in component_pods(objects, cluster, component).items()
        if is_terminating(pod)
    ]
    if not stopping or not (primary := current_primary(reports)):
        return {}
    voters = voting_hosts(reports[primary])
    return {
        pod: component.address(primary)
        for pod, report in reports.items()
        if report.state is State.SECONDARY and component.address(pod) in voters and report.source in ("", *stopping)
    }

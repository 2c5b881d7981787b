"""Finds the members that are about to lose time to a timer of MongoDB's."""

from __future__ import annotations

from .._data import is_terminating
from .._spec.model import Cluster, Unit
from .objects import Objects
from .pods import unit_pods
from .reports import Reports, is_outdated_view, leader, voting_hosts
from .view import State


def outdated_peers(unit: Unit, reports: Reports) -> dict[str, list[str]]:
    """For each member, the addresses at which it still tries to reach a pod that has been replaced."""
    found = {
        pod: [unit.address(peer) for peer in reports if is_outdated_view(report, unit.address(peer), reports[peer])]
        for pod, report in reports.items()
    }
    return {pod: addresses for pod, addresses in found.items() if addresses}


def new_sources(objects: Objects, cluster: Cluster, unit: Unit, reports: Reports) -> dict[str, str]:
    """The primary, for each voting secondary that copies from a stopping member, or from none while one stops.

    By itself it would wait for a heartbeat that shows another member ahead, and majority writes would wait with it.
    """
    stopping = [unit.address(name) for name, pod in unit_pods(objects, cluster, unit).items() if is_terminating(pod)]
    if not stopping or not (primary := leader(reports)):
        return {}
    voters = voting_hosts(reports[primary])
    return {
        pod: unit.address(primary)
        for pod, report in reports.items()
        if report.state is State.SECONDARY and unit.address(pod) in voters and report.source in ("", *stopping)
    }

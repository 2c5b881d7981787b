"""Which members enter MongoDB's maintenance mode before they stop.

Unlike a driver, a router ignores a secondary's word that it is shutting down. It keeps dialling the old address until
its own check has timed out, and each such call hangs for 20 s. A member in maintenance is passed over at once.
"""

from __future__ import annotations

from ...._model.cluster import Cluster
from ...._model.component import Component, Part
from ...._model.reports import Report, Reports, State
from ...._model.spec import QUIESCE_SECONDS
from .steps import EndMaintenance
from .view import View


def needs_maintenance(cluster: Cluster, component: Component, reports: Reports, pod: str) -> bool:
    """The mode ends running reads, so a shard's group that was given more time for them does without."""
    is_patient = any(pod in group.pods and group.quiesce_period > QUIESCE_SECONDS for group in component.groups)
    is_routed = component.part is Part.CONFIG_SERVER or (cluster.sharded and not is_patient)
    return is_routed and reports.get(pod, Report()).state is State.SECONDARY


def leftover_maintenance(view: View) -> EndMaintenance | None:
    """Of a run that was killed before it deleted the pod. Until it ends, that member cannot become primary."""
    for member in view.members.values():
        if member.marked and member.state is not State.SILENT:
            text = f"end the maintenance of {member.name}, which an earlier run began"
            return EndMaintenance(text, member.name, member.uid, member.in_maintenance)
    return None

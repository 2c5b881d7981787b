"""What a deploy holds back outside the maintenance window."""

from __future__ import annotations

from collections import Counter

from ..._model.cluster import Cluster
from ..._model.component import Component, Group
from ..._model.kubernetes import pods
from ..._model.kubernetes.objects import Objects
from ..._model.plan import Plan
from ..._model.record import read_record
from ..._model.reports import Report, Reports, State, all_of, current_primary
from ..._model.steps import changes
from ..._model.versions import image_series, series


def changes_release(cluster: Cluster, reports: dict[str, Reports]) -> bool:
    """No server may then be ahead of its turn, not even a new one or one that is down."""
    running = {series(report.version) for report in all_of(reports).values() if report.version}
    return bool((wanted := image_series(cluster.image)) and running - {wanted})


def needs_mending(objects: Objects, cluster: Cluster, component: Component, group: Group, reports: Reports) -> bool:
    """Its new template may be the fix. Any other group keeps its own, or an evicted pod would change unwatched."""
    if read_record(objects, cluster).set_id(component) and not current_primary(reports):
        return True
    silent = (name for name in group.pods if reports.get(name, Report()).state is State.SILENT)
    return any((pod := objects.get("Pod", name)) and not pods.is_ready(pod) for name in silent)


def left_out(whole: Plan, gentle: Plan) -> list[str]:
    kept, found = Counter(step.text for step in gentle.steps), []
    for step in changes(whole.steps):
        kept[step.text] -= 1
        found += [step.text] if kept[step.text] < 0 and not step.routine else []
    return found

"""Plans putting back the templates that no pod has yet run well on."""

from __future__ import annotations

from dataclasses import dataclass

from .._data import dig
from .._spec.model import Cluster, Unit
from . import pods
from .objects import Objects
from .pods import unit_pods, unit_statefulsets
from .steps import Step
from .view import View, statefulset_of


@dataclass(frozen=True)
class Revert(Step):
    statefulset: str
    revision: str


def _serving_revisions(objects: Objects, cluster: Cluster, unit: Unit, view: View) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for name, pod in unit_pods(objects, cluster, unit).items():
        if view.node(name).up:
            found.setdefault(statefulset_of(name), set()).add(pods.revision(pod))
    return found


def good_revisions(objects: Objects, cluster: Cluster, unit: Unit, view: View, known: dict[str, str]) -> dict[str, str]:
    """For each StatefulSet, a revision that a pod has served on: the latest, once any pod has."""
    serving, found = _serving_revisions(objects, cluster, unit, view), {}
    for name, live in unit_statefulsets(objects, cluster, unit).items():
        latest = dig(live, "status", "updateRevision")
        if name in serving:
            found[name] = latest if latest in serving[name] else known.get(name, min(serving[name]))
    return found


def plan_undo(objects: Objects, good: dict[str, str]) -> list[Revert]:
    return [
        Revert(f"put back the template of {name}", name, revision)
        for name, revision in good.items()
        if dig(objects.get("StatefulSet", name), "status", "updateRevision", default=revision) != revision
    ]

"""Plans restoring the previous pod templates after a pod has failed."""

from __future__ import annotations

from dataclasses import dataclass

from ...._base.data import dig
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes import pods
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods, component_statefulsets
from ...._model.member import Place
from ...._model.steps import Step, Write
from ...._model.versions import image_series
from .view import View


@dataclass(frozen=True)
class Revert(Step):
    statefulset: str
    revision: str

    @property
    def writes(self) -> list[Write]:
        return [Write("patch", "StatefulSet", self.statefulset)]


def earlier_revisions(objects: Objects, cluster: Cluster, component: Component, view: View) -> dict[str, str]:
    """For each StatefulSet that is rolling, a revision that its pods still serve on.

    Not one of another release, to which MongoDB cannot go back once all members have left it.
    """
    statefulsets, found = component_statefulsets(objects, cluster, component), {}
    for name, pod in component_pods(objects, cluster, component).items():
        live = statefulsets.get(statefulset := component.member(name).place.statefulset)
        if live and view.member(name).up and pods.revision(pod) != dig(live, "status", "updateRevision"):
            before, after = (pods.server_container(one)["image"] for one in (pod, live["spec"]["template"]))
            if before == after or (image_series(before) and image_series(before) == image_series(after)):
                found[statefulset] = pods.revision(pod)
    return found


def _serving_revisions(objects: Objects, cluster: Cluster, component: Component, view: View) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for name, pod in component_pods(objects, cluster, component).items():
        if view.member(name).up:
            found.setdefault(Place.of(name).statefulset, set()).add(pods.revision(pod))
    return found


def good_revisions(
    objects: Objects, cluster: Cluster, component: Component, view: View, known: dict[str, str]
) -> dict[str, str]:
    """For each StatefulSet, a revision that a pod has served on: the latest, once any pod has."""
    serving, found = _serving_revisions(objects, cluster, component, view), {}
    for name, live in component_statefulsets(objects, cluster, component).items():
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

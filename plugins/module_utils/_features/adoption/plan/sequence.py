"""Steps that rest on each other."""

from __future__ import annotations

from ...._base.data import Json, name_of
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Foreseen, Objects, foresee
from ...._model.steps import Delete, Step
from .former import Former
from .owners import pods_of


class Sequence:
    """Steps, each planned on the namespace as those before it will have left it."""

    def __init__(self, objects: Objects) -> None:
        self.objects, self.steps = objects, list[Step]()

    def add(self, steps: list[Step]) -> None:
        gone = [step.live for step in steps if isinstance(step, Delete)]
        self.objects = Foreseen(foresee(self.objects, steps), (), gone) if steps else self.objects
        self.steps += steps

    def live(self, saved: Json) -> Json | None:
        return self.objects.get(saved["kind"], name_of(saved))

    def theirs(self, saved: Json, cluster: Cluster) -> Json | None:
        return live if (live := self.live(saved)) and not meta.is_owned(live, cluster.name) else None

    def pods(self, former: Former) -> list[tuple[Json, Json]]:
        """Each with its workload as it was saved."""
        return [(workload, pod) for workload in former.workloads for pod in pods_of(self.objects, workload)]

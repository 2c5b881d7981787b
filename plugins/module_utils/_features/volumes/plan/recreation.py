"""Plans giving a StatefulSet other claim templates, which means making it anew around its pods."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass, field

from ...._base.data import MANAGER, Json, by_name, is_terminating, merged, name_of
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import (
    class_of,
)
from ...._model.kubernetes.objects import Foreseen, Objects
from ...._model.rights import on
from ...._model.steps import Apply, Delete, Step, Write

SAVED_KEY = "statefulset.json"


@dataclass(frozen=True)
class Recreate(Step):
    """Orphan-deletes `live` and creates `wanted`, the only way to change a claim template."""

    live: Json = field(compare=False)
    wanted: Json
    rights = on("ConfigMap", "create delete")

    @property
    def writes(self) -> list[Write]:
        return on("StatefulSet", "delete create", name_of(self.wanted))

    @property
    def content(self) -> Json:
        """Kubernetes stamps the fields' managers with the time."""
        return merged(self.wanted, {"metadata": {"managedFields": None}})

    @property
    def rehearsals(self) -> list[Step]:
        # "Already exists" comes only after authorisation, validation and admission.
        return [Delete(self.text, self.live, "Orphan"), Apply(self.text, self.wanted, None)]


@dataclass(frozen=True)
class FinishRecreate(Step):
    """`saved` is the ConfigMap that a Recreate left behind."""

    saved: Json = field(compare=False)
    wanted: Json
    routine = True
    rights = on("ConfigMap", "delete")

    @property
    def writes(self) -> list[Write]:
        return on("StatefulSet", "create", name_of(self.wanted))


def plan_unfinished(objects: Objects, owner: str | None, names: Collection[str]) -> list[FinishRecreate]:
    steps = []
    for saved in objects.select("ConfigMap", {meta.SAVED: "true", meta.MANAGED_BY: MANAGER}):
        wanted = json.loads(saved["data"][SAVED_KEY])
        if name_of(wanted) in names or (owner and meta.is_owned(wanted, owner)):
            steps.append(FinishRecreate(f"finish recreating StatefulSet {name_of(wanted)}", saved, wanted))
    return steps


def after(objects: Objects, steps: Collection[Step]) -> Objects:
    """The namespace once these steps have put their StatefulSets in place."""
    placed = []
    for step in steps:
        if isinstance(step, Recreate):
            placed.append(step.live | {"spec": step.wanted["spec"]})
        elif isinstance(step, FinishRecreate):
            live = objects.get("StatefulSet", name_of(step.wanted))
            if live is None or is_terminating(live):
                placed.append(step.wanted)
    return Foreseen(objects, placed)


def with_templates(live: Json, templates: list[Json]) -> Json:
    kept = ("name", "labels", "annotations", "ownerReferences", "finalizers", "managedFields")
    metadata = {key: value for key, value in live["metadata"].items() if key in kept}
    spec = live["spec"] | {"volumeClaimTemplates": templates}
    return {"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata, "spec": spec}


def recreate(live: Json, templates: list[Json]) -> Recreate:
    before = by_name(live["spec"]["volumeClaimTemplates"])
    wanted = with_templates(live, list((before | by_name(templates)).values()))
    new = " and ".join(
        item["spec"]["resources"]["requests"]["storage"]
        + ("" if class_of(item) == class_of(before[name_of(item)]) else f" of class {class_of(item) or '(default)'}")
        for item in templates
    )
    return Recreate(f"recreate StatefulSet {name_of(live)} to claim {new}, keeping its pods", live, wanted)

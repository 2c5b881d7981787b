"""The results of drills. Each is a ConfigMap that cannot be edited, and whose name tells an alert how it ended."""

from __future__ import annotations

import json
import re

from ...._base.data import Json, label, name_of
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.objects import Objects, ensure, remove
from ...._model.steps import Step
from ..manifests.throwaway import DRILL

_KEPT = 100


def _stored(objects: Objects, cluster: Cluster) -> list[Json]:
    """From the oldest."""
    found = [live for live in objects.owned("ConfigMap", cluster.name) if label(live, meta.TASK) == DRILL]
    return sorted(found, key=name_of)


def last_drill(objects: Objects, cluster: Cluster) -> Json | None:
    """Of the cluster's own backups."""
    own = [live for live in _stored(objects, cluster) if not name_of(live).endswith("-source")]
    return json.loads(own[-1]["data"]["result.json"]) if own else None


def plan_result(objects: Objects, cluster: Cluster, result: Json, own: bool) -> list[Step]:
    moment, outcome = re.sub("[^0-9]", "", result["started"]), "passed" if result["passed"] else "failed"
    name = f"{cluster.name}-drill-{moment}-{outcome}{'' if own else '-source'}"
    labels, data = meta.backup_labels(cluster) | {meta.TASK: DRILL}, {"result.json": json.dumps(result, indent=2)}
    earlier = [live for live in _stored(objects, cluster) if name_of(live) != name]
    return [
        *ensure(objects, cluster.name, meta.resource("ConfigMap", name, labels, immutable=True, data=data)),
        *(step for live in earlier[: 1 - _KEPT] for step in remove(live, f"the last {_KEPT} drills are kept")),
    ]

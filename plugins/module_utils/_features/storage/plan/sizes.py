"""The size that autoscaling gives a group's volumes."""

from __future__ import annotations

from dataclasses import replace

from ...._base.data import dig
from ...._base.quantity import from_bytes, to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Group, Storage
from ...._model.kubernetes.claims import capacity, group_claims, mounted_claim, requested
from ...._model.kubernetes.objects import Objects
from ...._model.reports import Reports


def scaled(objects: Objects, cluster: Cluster, group: Group, storage: Storage, reports: Reports) -> Storage:
    """With autoscaling, the inventory's size is a minimum."""
    live = objects.get("StatefulSet", group.statefulset)
    sole = mounted_claim(objects, live, cluster.layout.claim_template)
    templates = [sole] if sole else dig(live, "spec", "volumeClaimTemplates")
    if not storage.autoscale or not templates:
        return storage
    autoscale, sizes = storage.autoscale, [to_bytes(storage.size), requested(templates[0])]
    for pod, claim in group_claims(objects, cluster.layout, group.statefulset).items():
        full = pod in reports and reports[pod].disk_used * 100 >= autoscale.threshold
        # A claim's own request carries a growth that a killed run began.
        wanted = max(requested(claim), capacity(claim) + to_bytes(autoscale.step) if full else 0)
        sizes.append(min(wanted, to_bytes(autoscale.max)))
    return storage if max(sizes) == sizes[0] else replace(storage, size=from_bytes(max(sizes)))

"""Plans the growth of any StatefulSet's volumes: the claims first, and then the template."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ...._base.data import Json, by_name, dig, is_terminating, label, merged, name_of, without_nulls
from ...._base.errors import InputError, Refusal
from ...._base.quantity import from_bytes, to_bytes
from ...._model.kubernetes.claims import (
    awaits_node,
    capacity,
    claims_by_pod,
    class_of,
    mounted_claim,
    other_classes,
    requested,
    resize_error,
)
from ...._model.kubernetes.objects import Objects, require_owned
from ...._model.steps import Patch, Step, Wait
from .recreation import Recreate, recreate
from .unbound import is_clusters, is_replaceable, plan_replacement


@dataclass(frozen=True)
class Volume:
    statefulset: str
    claim_template: str | None
    size: str
    storage_class: str | None
    path: str


@dataclass(frozen=True)
class Grow(Patch):
    claim: Json = field(compare=False)
    size: int

    @property
    def rehearsals(self) -> list[Step]:
        return [self]


@dataclass(frozen=True)
class AwaitCapacity(Wait):
    claim: Json
    size: int


def plan_volumes(objects: Objects, owner: str | None, volumes: Collection[Volume]) -> list[Step]:
    grows: list[Grow] = []
    waits: list[Step] = []
    drops: list[Step] = []
    templates: dict[str, list[Json]] = {}
    for volume in volumes:
        live = objects.get("StatefulSet", volume.statefulset)
        if live and owner:
            require_owned(live, owner)
        sole = mounted_claim(objects, live, volume.claim_template)
        template = sole or (
            _template(live, volume) if live else {"metadata": {"name": volume.claim_template}, "spec": {}}
        )
        claims = (
            {f"{volume.statefulset}-0": sole} if sole else claims_by_pod(objects, volume.statefulset, name_of(template))
        )
        unbound = {pod: claims.pop(pod) for pod in sorted(claims) if is_replaceable(claims[pod], owner)}
        wanted, size = _resized(template, volume.size), to_bytes(volume.size)
        if live is None or (is_clusters(live, owner) and not claims and (unbound or not live["spec"]["replicas"])):
            # No volume was ever made from this template, so there is none to shrink or to move.
            wanted = without_nulls(merged(wanted, {"spec": {"storageClassName": volume.storage_class}}))
            claims = {pod: claim for pod, claim in claims.items() if _is_left_to_grow(objects, owner, claim, size)}
        else:
            _check_request(volume, template, claims.values())
        for pod, claim in sorted(claims.items()):
            growth = _plan_claim(live, claim, size)
            grows += growth
            if growth or _is_growing(objects, pod, claim, size):
                waits.append(AwaitCapacity(f"wait for {name_of(claim)} to hold {volume.size}", (pod,), claim, size))
        if live and not sole and (requested(template), class_of(template)) != (size, class_of(wanted)):
            templates.setdefault(volume.statefulset, []).append(wanted)
        for pod, claim in unbound.items():
            drops += plan_replacement(objects, claim, wanted, objects.get("Pod", pod))
    if grows:
        _check_classes(objects, grows)
        largest = max(grows, key=lambda grow: grow.size)
        check_storage_quotas(objects, _needed(grows), "growing")
        check_limit_ranges(objects, largest.name, largest.size)
    recreations = [recreate(objects.get("StatefulSet", name) or {}, templates[name]) for name in templates]
    return [*grows, *waits, *recreations, *drops]


def _is_left_to_grow(objects: Objects, owner: str | None, claim: Json, size: int) -> bool:
    """For a claim that a destroy has left. One that cannot grow must not keep the cluster from starting."""
    if not (is_clusters(claim, owner) and dig(claim, "status", "phase") == "Bound" and capacity(claim) < size):
        return False
    classes = objects.select_if_allowed("StorageClass")
    is_known = classes is None or class_of(claim) in map(name_of, classes)
    return is_known and not is_terminating(claim) and not objects.is_fixed_in_size(claim, size)


def _resized(template: Json, size: str) -> Json:
    return merged(template, {"spec": {"resources": {"requests": {"storage": size}}}})


def _template(live: Json, volume: Volume) -> Json:
    templates: list[Json] = live["spec"].get("volumeClaimTemplates", [])
    found = [template for template in templates if volume.claim_template in (None, name_of(template))]
    if len(found) != 1:
        names = ", ".join(map(name_of, templates)) or "none"
        raise InputError(
            f"{volume.path}.claim_template",
            f"name one claim template of StatefulSet {volume.statefulset}. It has: {names}.",
        )
    return found[0]


def _check_request(volume: Volume, template: Json, claims: Collection[Json]) -> None:
    if to_bytes(volume.size) < requested(template):
        present = from_bytes(requested(template))
        raise InputError(
            f"{volume.path}.size",
            f"the volumes of {volume.statefulset} have {present} and cannot shrink to {volume.size}. "
            f"Set {present} again, or copy the data to a new workload with smaller volumes.",
        )
    if present := other_classes(template, claims, volume.storage_class):
        raise InputError(
            volume.path,
            f"the volumes of {volume.statefulset} have the class {present} and cannot move to "
            f"{volume.storage_class}. Set it back, or copy the data to a new workload on the other class.",
        )


def _plan_claim(statefulset: Json | None, claim: Json, size: int) -> list[Grow]:
    # A failed request can be lowered, as long as it stays above the capacity.
    retreat = bool(resize_error(claim)) and requested(claim) > size
    if capacity(claim) >= size or (requested(claim) >= size and not retreat):
        return []
    name = name_of(claim)
    if dig(claim, "status", "phase") != "Bound" or is_terminating(claim):
        state = "being deleted" if is_terminating(claim) else dig(claim, "status", "phase", default="not bound")
        raise Refusal(f"Claim {name} is {state}, and only a bound claim can grow.")
    selector = dig(statefulset, "spec", "selector", "matchLabels", default={})
    for key, value in selector.items():
        if label(claim, key) not in ("", value):
            raise Refusal(f"Claim {name} has {key}={label(claim, key)}, so it is not {name_of(statefulset or {})}'s.")
    patch = {
        "metadata": {"uid": claim["metadata"]["uid"]},
        "spec": {"resources": {"requests": {"storage": from_bytes(size)}}},
    }
    text = f"grow claim {name} from {from_bytes(capacity(claim))} to {from_bytes(size)}"
    return [
        Grow(
            text,
            "PersistentVolumeClaim",
            name,
            patch,
            claim,
            size,
            irreversible=True,
            before=claim["spec"]["resources"]["requests"],
        )
    ]


def _is_growing(objects: Objects, pod: str, claim: Json, size: int) -> bool:
    if not 0 < capacity(claim) < size:
        return False
    # With no pod, the file system grows at the next mount.
    return not awaits_node(claim) or objects.get("Pod", pod) is not None


def _check_classes(objects: Objects, grows: list[Grow]) -> None:
    classes = objects.select_if_allowed("StorageClass")
    if classes is None:  # The rehearsal of each patch answers instead.
        return
    expandable = {name_of(item) for item in classes if item.get("allowVolumeExpansion")}
    for grow in grows:
        if class_of(grow.claim) not in expandable:
            raise Refusal(
                f"Claim {grow.name} cannot grow: its StorageClass {class_of(grow.claim) or '(none)'} does not "
                "have allowVolumeExpansion. Turn that on if the driver can expand, or keep the size."
            )


def quota_keys(storage_class: str) -> tuple[str, str]:
    return "requests.storage", f"{storage_class}.storageclass.storage.k8s.io/requests.storage"


def _needed(grows: list[Grow]) -> Counter[str]:
    needed: Counter[str] = Counter()
    for grow in grows:
        counted = max(requested(grow.claim), to_bytes(dig(grow.claim, "status", "allocatedResources", "storage")))
        for key in quota_keys(class_of(grow.claim)):
            needed[key] += max(0, grow.size - counted)
    return needed


def check_storage_quotas(objects: Objects, needed: Counter[str], doing: str) -> None:
    for quota in objects.select_if_allowed("ResourceQuota") or []:
        for key, hard in dig(quota, "spec", "hard", default={}).items():
            left = to_bytes(hard) - to_bytes(dig(quota, "status", "used", key))
            if needed[key] > max(left, 0):
                raise Refusal(
                    f"ResourceQuota {name_of(quota)} has {from_bytes(max(left, 0))} of {key} left, and {doing} "
                    f"all the claims needs {from_bytes(needed[key])}. Raise the quota, or ask for less."
                )


def check_limit_ranges(objects: Objects, claim: str, size: int) -> None:
    for limit_range in objects.select_if_allowed("LimitRange") or []:
        for limit in limit_range["spec"].get("limits") or []:
            most = dig(limit, "max", "storage")
            if limit["type"] == "PersistentVolumeClaim" and most and size > to_bytes(most):
                raise Refusal(
                    f"LimitRange {name_of(limit_range)} allows a claim {most}, and {claim} would have "
                    f"{from_bytes(size)}. Raise the limit, or ask for less."
                )


def as_grown(objects: Objects, statefulsets: Iterable[Json]) -> list[Recreate]:
    """The recreations that would give the live StatefulSets the larger claim templates that these have."""
    steps = []
    for wanted in statefulsets:
        live = objects.get("StatefulSet", name_of(wanted)) or {}
        present = by_name(dig(live, "spec", "volumeClaimTemplates", default=[]))
        larger = [
            _resized(present[name], template["spec"]["resources"]["requests"]["storage"])
            for template in wanted["spec"].get("volumeClaimTemplates", [])
            if (name := dig(template, "metadata", "name")) in present and requested(template) > requested(present[name])
        ]
        steps += [recreate(live, larger)] if larger else []
    return steps

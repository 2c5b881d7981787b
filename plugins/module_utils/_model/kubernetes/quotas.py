"""Finds the pod of a plan that a ResourceQuota would keep from being made, before the one that it replaces is gone."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from ..._base.data import Json, dig, merged, name_of
from ..._base.errors import Refusal
from ..._base.quantity import from_bytes, parse_quantity
from ..member import Place
from ..steps import Apply, Restart, Scale, Step
from .objects import Objects


def check_quotas(objects: Objects, steps: Sequence[Step]) -> None:
    """It leaves out quotas with scopes and what admission may add to a pod, so it errs on the side of allowing."""
    if not any(isinstance(step, Restart | Scale) or _statefulset(step) for step in steps):
        return
    for quota in objects.select_if_allowed("ResourceQuota") or []:
        if not quota["spec"].keys() & {"scopes", "scopeSelector"}:
            _check(objects, quota, steps)


def _statefulset(step: Step) -> Json | None:
    return step.wanted if isinstance(step, Apply) and step.wanted["kind"] == "StatefulSet" else None


def _check(objects: Objects, quota: Json, steps: Sequence[Step]) -> None:
    hard, defaults = dig(quota, "spec", "hard", default={}), _defaults(objects)
    used = {key: _amount(dig(quota, "status", "used", key)) for key in hard}
    for pod, before, after in _replacements(objects, steps):
        for key in hard:
            wanted = _cost(after, key, defaults)
            used[key] += wanted - _cost(before, key, defaults)
            if wanted and used[key] > _amount(hard[key]):
                spelt = (
                    from_bytes(math.ceil(used[key])) if "memory" in key or "storage" in key else f"{float(used[key]):g}"
                )
                raise Refusal(
                    f"ResourceQuota {name_of(quota)} allows {hard[key]} of {key}, and with pod {pod} the namespace "
                    f"would use {spelt}, so that pod could not be created. Raise the quota, or ask for less."
                )


def _replacements(objects: Objects, steps: Sequence[Step]) -> Iterator[tuple[str, Json | None, Json | None]]:
    """Each pod that comes, goes or is replaced, in order, with its spec before and after."""
    specs: dict[str, Json] = {}
    pods: dict[str, Json | None] = {}

    def spec_of(name: str) -> Json:
        return specs.setdefault(name, dig(objects.get("StatefulSet", name), "spec", default={}))

    def becomes(pod: str, after: Json | None) -> tuple[str, Json | None, Json | None]:
        before = pods[pod] if pod in pods else dig(objects.get("Pod", pod), "spec")
        pods[pod] = after
        return pod, before, after

    for step in steps:
        if isinstance(step, Restart):
            yield becomes(step.pod, dig(spec_of(Place.of(step.pod).statefulset), "template", "spec"))
            continue
        if wanted := _statefulset(step):
            name, change = name_of(wanted), wanted["spec"]
        elif isinstance(step, Scale):
            name, change = step.statefulset, {"replicas": step.replicas}
        else:
            continue
        old = spec_of(name).get("replicas", 0)
        spec = specs[name] = {"replicas": 1} | spec_of(name) | change
        for ordinal in range(*sorted((old, spec["replicas"]))):
            yield becomes(f"{name}-{ordinal}", dig(spec, "template", "spec") if ordinal >= old else None)


def _defaults(objects: Objects) -> Json:
    ranges = objects.select_if_allowed("LimitRange") or []
    limits = [one for item in ranges for one in item["spec"].get("limits") or [] if one["type"] == "Container"]
    return merged(*({"limits": one.get("default", {}), "requests": one.get("defaultRequest", {})} for one in limits))


def _cost(pod: Json | None, key: str, defaults: Json) -> Fraction:
    if pod is None or key in ("pods", "count/pods"):
        return Fraction(pod is not None)
    side, resource = key.split(".", 1) if key.startswith(("limits.", "requests.")) else ("requests", key)

    def of(container: Json) -> Fraction:
        own = dig(container, "resources", side, resource) or dig(container, "resources", "limits", resource)
        return _amount(own or dig(defaults, side, resource))

    starting = pod.get("initContainers") or []
    lasting = [*pod["containers"], *(one for one in starting if one.get("restartPolicy") == "Always")]
    return max([sum(map(of, lasting), Fraction()), *map(of, starting)])


def _amount(quantity: object) -> Fraction:
    return parse_quantity(quantity) or Fraction()

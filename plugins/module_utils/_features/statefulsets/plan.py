"""Plans StatefulSets of any kind, with their ServiceAccounts, Services and ConfigMaps."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.data import Json, dig, label, merged, name_of
from ..._base.errors import Refusal
from ..._model.kubernetes import meta
from ..._model.kubernetes.objects import Objects, ensure, remove, require_owned, title
from ..._model.kubernetes.usage import remove_unused
from ..._model.steps import Step
from .manifests import Workload


def plan_workloads(objects: Objects, owner: str, workloads: Collection[Workload]) -> list[Step]:
    companions: dict[str, Json] = {}
    steps: list[Step] = []
    for workload in workloads:
        for companion in workload.companions:
            # Groups share a Service and an account: the first to name one defines it.
            if companions.setdefault(title(companion), companion) is companion:
                steps += ensure(objects, owner, companion)
        if workload.statefulset:
            _require_account(objects, workload.statefulset, companions)
            steps += ensure(objects, owner, _fitted(objects, owner, workload.statefulset, workload.hold_replicas))
    gone = [workload.name for workload in workloads if workload.statefulset is None]
    names = {workload.name for workload in workloads}
    spare = [
        live
        for live in objects.owned("ConfigMap", owner)
        if label(live, meta.FILES_OF) in names and title(live) not in companions
    ]
    return steps + plan_removal(objects, owner, gone, companions) + remove_unused(objects, spare, settled=gone)


def plan_removal(objects: Objects, owner: str, names: Collection[str], kept: Collection[str]) -> list[Step]:
    """Deletes StatefulSets, with the Services and accounts that only they used. Claims stay."""
    doomed = [live for name in names if (live := objects.get("StatefulSet", name))]
    if not doomed:
        return []
    others = [live for live in objects.select("StatefulSet") if name_of(live) not in names]
    freed = {pair for live in doomed for pair in _needs(live)} - {pair for live in others for pair in _needs(live)}
    steps: list[Step] = []
    # Companions go first: after a kill, the StatefulSet is what tells the next run of them.
    for kind, name in sorted(freed):
        companion = objects.get(kind, name)
        if companion and meta.is_owned(companion, owner) and title(companion) not in kept:
            steps += remove(companion, "nothing else uses it")
    for live in doomed:
        require_owned(live, owner)
        steps += remove(live, "it is no longer wanted")
    return steps


def _needs(statefulset: Json) -> list[tuple[str, str]]:
    account = dig(statefulset, "spec", "template", "spec", "serviceAccountName", default="default")
    service = dig(statefulset, "spec", "serviceName")
    return [("ServiceAccount", account), *([("Service", service)] if service else [])]


def _require_account(objects: Objects, statefulset: Json, companions: Collection[str]) -> None:
    kind, name = _needs(statefulset)[0]
    if name != "default" and f"{kind} {name}" not in companions and objects.get(kind, name) is None:
        raise Refusal(f"{title(statefulset)} is to run as ServiceAccount {name}, which does not exist.")


def _fitted(objects: Objects, owner: str, wanted: Json, hold_replicas: bool) -> Json:
    live = objects.get("StatefulSet", name_of(wanted))
    if live is None:
        return wanted
    require_owned(live, owner)
    spec = dict(wanted["spec"])
    if hold_replicas:
        spec["replicas"] = live["spec"]["replicas"]
    # Dropping an immutable field changes it too, so what is left out is compared as its default.
    spec = merged({"podManagementPolicy": "OrderedReady", "volumeClaimTemplates": []}, spec)
    if _terms(spec["selector"]) != _terms(live["spec"]["selector"]):
        raise Refusal(f"{title(live)}: spec.selector cannot be changed once the object exists.")
    claims = live["spec"].get("volumeClaimTemplates", [])
    if len(claims) != len(spec["volumeClaimTemplates"]):
        raise Refusal(f"{title(live)}: spec.volumeClaimTemplates cannot be changed once the object exists.")
    spec["volumeClaimTemplates"] = [merged(*pair) for pair in zip(claims, spec["volumeClaimTemplates"], strict=True)]
    return wanted | {"spec": {key: value for key, value in spec.items() if value != []}}


def _terms(selector: Json) -> Json:
    return {key: value for key, value in selector.items() if value}

"""Plans moving a group to volumes of another class or size. The members' planner then refills one at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ...._base.data import Json, dig, is_terminating, merged, name_of, without_nulls
from ...._base.errors import InputError, Refusal
from ...._base.quantity import from_bytes, to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Component, Group, Kind, Storage
from ...._model.kubernetes.claims import capacity, class_of, group_claims, other_classes, requested
from ...._model.kubernetes.classes import require_class
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_statefulsets
from ...._model.member import MemberConfig, count_electable, needs_every_writer
from ...._model.record import Record, read_record
from ...._model.reports import Report, Reports, Stock, current_primary, newest_config
from ...._model.steps import Step
from ...._model.unfinished import WAY_BACK_OPEN, Adoption, VolumeMove
from ...volumes.plan.growth import check_limit_ranges, check_storage_quotas, quota_keys
from ...volumes.plan.recreation import recreate
from ...volumes.plan.unbound import is_replaceable
from .fitness import require_lasting_oplog, require_room
from .sizes import scaled


@dataclass(frozen=True)
class Move:
    component: Component
    group: Group
    storage: Storage  # As autoscaling has it.
    reason: str
    due: dict[str, Json]  # The claims that are not as they should be, by pod.

    @property
    def path(self) -> str:
        return f"{self.group.path}.storage" + (".size" if "shrink" in self.reason else "")


def moves_of(objects: Objects, cluster: Cluster, reports: Reports | None = None) -> list[Move]:
    """Those that the inventory asks for, and those that have begun."""
    begun, found = _begun(read_record(objects, cluster)), []
    for component in cluster.replsets:
        live = component_statefulsets(objects, cluster, component)
        for group in component.groups:
            if not (group.storage and (template := _template(cluster, live.get(group.statefulset)))):
                continue
            storage = scaled(objects, cluster, group, group.storage, reports or {})
            claims = group_claims(objects, cluster.layout, group.statefulset)
            bound = [claim for claim in claims.values() if not is_replaceable(claim, cluster.name)]
            reason = _reason(objects, storage, template, bound) if bound else ""
            if group.statefulset in begun or reason:
                due = {pod: claim for pod, claim in claims.items() if is_terminating(claim) or _differs(claim, storage)}
                found.append(Move(component, group, storage, reason or "are halfway through a move", due))
    return found


def due_claims(moves: Iterable[Move]) -> dict[str, Json]:
    return {pod: claim for move in moves for pod, claim in move.due.items()}


def _begun(record: Record) -> tuple[str, ...]:
    return move.statefulsets if (move := record.find(VolumeMove)) else ()


def _template(cluster: Cluster, statefulset: Json | None) -> Json | None:
    templates = dig(statefulset, "spec", "volumeClaimTemplates", default=[])
    return next((one for one in templates if name_of(one) == cluster.layout.claim_template), None)


def _reason(objects: Objects, storage: Storage, template: Json, claims: list[Json]) -> str:
    size = to_bytes(storage.size)
    if size < requested(template):
        return f"have {from_bytes(requested(template))} and cannot shrink to {storage.size} in place"
    if present := other_classes(template, claims, storage.storage_class):
        return f"have the class {present} and cannot move to {storage.storage_class} in place"
    for claim in claims:
        if max(requested(claim), capacity(claim)) < size and objects.is_fixed_in_size(claim, size):
            return f"cannot grow in place: their StorageClass {class_of(claim)} does not have allowVolumeExpansion"
    return ""


def _differs(claim: Json, storage: Storage) -> bool:
    return requested(claim) != to_bytes(storage.size) or storage.storage_class not in (None, class_of(claim))


def stray_volumes(objects: Objects, cluster: Cluster, group: Group, storage: Storage) -> list[str]:
    """A warning for claims that are older than their StatefulSet, as after a destroy, and so start no move."""
    claims = group_claims(objects, cluster.layout, group.statefulset)
    held = (pod for pod in group.pods if pod in claims and not is_replaceable(claims[pod], cluster.name))
    stray = [pod for pod in held if storage.storage_class not in (None, class_of(claims[pod]))]
    if not stray:
        return []
    return [
        f"{group.path}.storage.class is {storage.storage_class}, but the volumes of {', '.join(stray)} have another. "
        "Only new volumes get that class, such as those of a resync."
    ]


def check_move(objects: Objects, cluster: Cluster, move: Move, reports: Reports, stock: Stock | None) -> list[str]:
    """Returns warnings. There is no `stock` without a primary."""
    component, group, problem = move.component, move.group, f"the volumes of {move.group.statefulset} {move.reason}."
    classes = sorted({class_of(claim) for claim in group_claims(objects, cluster.layout, group.statefulset).values()})
    is_begun = group.statefulset in _begun(read_record(objects, cluster))
    if move.storage.storage_class is None and len(classes) > 1 and is_begun:
        raise InputError(
            f"{group.path}.storage.class",
            f"the volumes of {group.statefulset} are halfway between {' and '.join(classes)}. Name the one to end on.",
        )
    if not move.due:
        return []
    if read_record(objects, cluster).find(Adoption):
        raise Refusal(WAY_BACK_OPEN.format("A move of volumes"))
    members = dig(newest_config(reports), "members", default=[])
    present = [MemberConfig.of(member).unsuspended() for member in members]
    if count_electable(present if stock else component.configs.values()) < 2:
        raise InputError(
            move.path,
            f"{problem} A move refills each member from another, and {component.service} has no second member that "
            "can become primary. Put the storage back, and raise its size first.",
        )
    if cluster.name not in cluster.limits.confirm:
        raise InputError(
            move.path,
            f"{problem} Put it back, or move the data to new volumes with -e mongodb_confirm={cluster.name}. "
            "That deletes each member's volume in turn, and refills it from the others.",
        )
    if spare := [name_of(claim) for pod, claim in move.due.items() if pod not in group.pods]:
        way = f"Deploy the lower size first, and then run: kubectl -n {cluster.namespace} delete pvc {' '.join(spare)}"
        way = "Raise the size until the move has ended." if is_begun else way
        raise InputError(move.path, f"no member is to have the claims {', '.join(spare)}, so they cannot move. {way}")
    require_class(objects, move.storage.storage_class, f"{group.path}.storage.class")
    _check_quotas(objects, move)
    if not (primary := current_primary(reports)):
        return [postponed(move)]
    if stock is None:
        raise Refusal(f"A move must ask {primary} how much data there is, and reaching it takes the right to exec.")
    if group.kind is not Kind.ARBITER:
        claims = group_claims(objects, cluster.layout, group.statefulset)
        serving = (requested(claim) for pod, claim in claims.items() if reports.get(pod, Report()).serving)
        if not any(size <= to_bytes(move.storage.size) for size in serving):  # One that serves shows that it fits.
            require_room(group, move.storage, stock)
        require_lasting_oplog(cluster, component, stock)
    return _warnings(move)


def postponed(move: Move) -> str:
    return f"The volumes of {move.group.statefulset} move only once it has a primary. Deploy again then."


def _check_quotas(objects: Objects, move: Move) -> None:
    """Each old claim goes before its new one is made."""
    needed, size = Counter[str](), to_bytes(move.storage.size)
    for claim in move.due.values():
        needed.update(dict.fromkeys(quota_keys(move.storage.storage_class or class_of(claim)), size))
        needed.subtract(dict.fromkeys(quota_keys(class_of(claim)), requested(claim)))
        check_limit_ranges(objects, name_of(claim), size)
    check_storage_quotas(objects, needed, "moving")


def _warnings(move: Move) -> list[str]:
    configs, found = move.component.configs.values(), []
    if move.group.is_delayed:
        found.append(f"A refilled member of {move.group.statefulset} has today's data, until its delay has passed.")
    if move.group.kind is Kind.DATA and not move.component.spans and needs_every_writer(configs):
        found.append(f"While a member of {move.component.service} is refilled, no majority write is acknowledged.")
    return found


def plan_beginning(objects: Objects, cluster: Cluster, moves: Collection[Move]) -> list[Step]:
    """The record comes first, since with the new template a claim that is too large would pass for one that grew."""
    record, names = read_record(objects, cluster), [move.group.statefulset for move in moves]
    moving = VolumeMove(tuple(sorted({*_begun(record), *names})))
    steps = record.enter(f"record that the volumes of {', '.join(names)} move", moving) if moves else []
    for move in moves:
        live = objects.get("StatefulSet", move.group.statefulset) or {}
        template = _template(cluster, live) or {}
        if _differs(template, move.storage):
            spec = {
                "storageClassName": move.storage.storage_class,
                "resources": {"requests": {"storage": move.storage.size}},
            }
            steps.append(recreate(live, [merged(template, {"spec": without_nulls(spec)})]))
    return steps


def plan_end(record: Record, components: Iterable[Component], unfinished: Iterable[Move]) -> list[Step]:
    """Also for a group that has been removed meanwhile."""
    ended = {name for one in components for name in one.statefulsets} - {move.group.statefulset for move in unfinished}
    if not (done := [name for name in _begun(record) if name in ended]):
        return []
    text, left = f"record that the volumes of {', '.join(done)} have moved", sorted({*_begun(record)} - ended)
    return record.enter(text, VolumeMove(tuple(left))) if left else record.end(text, record.find(VolumeMove))

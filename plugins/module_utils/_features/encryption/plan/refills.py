"""Plans which members must be refilled to gain or lose encryption."""

from __future__ import annotations

from dataclasses import dataclass

from ...._base import values
from ...._base.data import dig
from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.objects import Objects
from ...._model.member import Place, count_electable
from ...._model.record import Record, read_record
from ...._model.reports import Report, Reports
from ...._model.rights import on
from ...._model.steps import Expected, Step, reconfiguring, stepping_down
from ...._model.unfinished import EncryptionChange

_PATH = "mongodb_encryption"


@dataclass(frozen=True)
class Refill(Expected):
    pass


def unlike(objects: Objects, cluster: Cluster, component: Component, reports: Reports) -> dict[str, bool]:
    """The members that are not as the inventory says. False for one that cannot be asked, and may turn out to be."""
    record, claims = read_record(objects, cluster), claims_of(objects, component)
    if not (cluster.encryption or cluster.existing.encryption):
        return {}
    changing = record.find(EncryptionChange) or bool(cluster.encryption) != bool(record.encryption)
    found = {
        pod: reports.get(pod, Report()).encrypted
        for pod, config in component.configs.items()
        if pod in claims and not config.arbiter
    }
    wanted = bool(cluster.encryption)

    def returns(pod: str) -> bool:
        """To a claim that it left, perhaps before the last change."""
        place = Place.of(pod)
        replicas: int = dig(objects.get("StatefulSet", place.statefulset), "spec", "replicas", default=0)
        return 0 < replicas <= place.ordinal

    return {
        pod: seen is not None
        for pod, seen in found.items()
        if seen != wanted and (changing or seen is not None or returns(pod))
    }


def forecast_refills(objects: Objects, cluster: Cluster, reports: dict[str, Reports]) -> list[Step]:
    steps: list[Step] = []
    for component in cluster.replsets:
        due = unlike(objects, cluster, component, reports[component.name])
        if due and count_electable(component.configs.values()) < 2:
            raise InputError(
                _PATH, f"{component.service} has no second member to refill its primary from. Raise its size first."
            )
        for pod, sure in due.items():
            writes = [*on("PersistentVolumeClaim", "delete", component.member(pod).claim), *on("Pod", "delete", pod)]
            writes.append(reconfiguring(component.name))  # Its vote is suspended meanwhile.
            text = f"delete the volume of {pod} and refill it {'encrypted' if cluster.encryption else 'unencrypted'}"
            steps.append(
                Refill(text if sure else f"{text}, unless it is already", writes, restarts=1, irreversible=True)
            )
        if due:
            hand_over = [stepping_down(component.name)]
            steps.append(Expected(f"step the primary of {component.service} down for that", hand_over, elections=1))
    return steps


def require_confirmed(cluster: Cluster, steps: list[Step]) -> None:
    if any(isinstance(step, Refill) for step in steps):
        consequence = "a change of encryption deletes each member's volume in turn, and refills it from the others."
        values.require_confirmation(list(cluster.limits.confirm), cluster.name, consequence)


def plan_change_end(record: Record) -> list[Step]:
    change = record.find(EncryptionChange)
    if change and change.phase == "off":
        return record.end("record that no member is encrypted", change, encryption=None, key_fingerprint="")
    return record.end("record that every member is encrypted", change)


def spare_claims(objects: Objects, cluster: Cluster) -> list[str]:
    """Warnings of the volumes that no member has now, and that a change of encryption therefore leaves as they are."""
    spare = [
        component.member(pod).claim
        for component in cluster.components
        for pod in claims_of(objects, component)
        if component.absent or pod not in component.configs
    ]
    return [f"No member has the claims {', '.join(spare)}, so they stay as they are. Delete them."] if spare else []

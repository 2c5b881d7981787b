"""What must hold across a whole cluster: its names and its votes."""

from __future__ import annotations

from collections.abc import Collection

from .._data import dig
from .._errors import InputError
from .addons import check_names
from .configuration import port
from .group import MOST_MEMBERS
from .model import Cluster, Part, Seat, Unit

MOST_VOTERS = 7
# Kubernetes appends 11 characters to the name, in a pod label that holds 63.
_LONGEST_STATEFULSET = 52


def majority(voters: int) -> int:
    return voters // 2 + 1


def write_majority(seats: Collection[Seat]) -> int:
    """How many members must hold a `w: majority` write."""
    return min(majority(sum(seat.votes for seat in seats)), sum(s.votes for s in seats if not s.arbiter))


def check(cluster: Cluster) -> None:
    _check_names(cluster)
    _check_exposures(cluster)
    _check_write_concern(cluster)
    for unit in cluster.replsets:
        _check_replset(unit)
        risk = _risk(unit)
        if risk and not cluster.allow_unsafe:
            raise InputError(unit.groups[0].path, f"{risk} Set mongodb_allow_unsafe to accept that.")


def warnings(cluster: Cluster) -> list[str]:
    found = []
    for unit in cluster.replsets:
        if sum(seat.votes for seat in unit.seats.values()) == 1:
            found.append(f"{unit.service} has a single voting member: every restart of it is an outage.")
        elif risk := _risk(unit):
            found.append(f"{unit.service}: {risk}")
    return found


def _check_names(cluster: Cluster) -> None:
    taken: dict[str, str] = {}
    for unit in sorted(cluster.units, key=lambda unit: unit.part is Part.REPLSETS):
        path = unit.groups[0].path
        if cluster.sharded and unit.name == "config":
            raise InputError(f"{path}.name", "MongoDB keeps the shard name 'config' for itself.")
        for name in unit.statefulsets:
            if taken.setdefault(name, path) != path:
                raise InputError(f"{path}.name", f"'{unit.name}' collides with {taken[name]} on the name {name}.")
        for group in unit.groups:
            if len(group.statefulset) > _LONGEST_STATEFULSET:
                raise InputError(
                    group.path,
                    f"its StatefulSet {group.statefulset} would have {len(group.statefulset)} characters, and "
                    f"{_LONGEST_STATEFULSET} is the most. Shorten mongodb_name or the replset's name.",
                )
            if len(unit.hostname(group.pods[-1])) > 253:
                raise InputError("mongodb_cluster_domain", f"{unit.hostname(group.pods[-1])} is too long for DNS.")
    for group in (group for unit in cluster.present for group in unit.groups):
        for name in (exposure.service for exposure in group.exposures):
            if taken.setdefault(name, group.path) != group.path:
                raise InputError(f"{group.path}.expose", f"it collides with {taken[name]} on the name {name}.")
    check_names(list(cluster.addons), taken | {cluster.plain_name: "the members' account"})


def _check_exposures(cluster: Cluster) -> None:
    taken: dict[object, str] = {}
    for unit in cluster.present:
        for group in unit.groups:
            for exposure in group.exposures:
                for wanted in filter(None, (exposure.address, exposure.node_port)):
                    if taken.setdefault(wanted, exposure.service) != exposure.service:
                        raise InputError(
                            f"{group.path}.expose",
                            f"{exposure.service} and {taken[wanted]} would both have {wanted}. Put {{pod}} in the "
                            "host, or give each group a node_port of its own.",
                        )
                if exposure.pod and exposure.address.startswith(f"{unit.hostname(exposure.pod)}:"):
                    raise InputError(f"{group.path}.expose.host", "this is the member's name inside Kubernetes.")
        if unit.horizons and not cluster.tls.enabled:
            raise InputError("mongodb_tls.mode", "members with an expose.host need TLS to tell outside clients.")
        unexposed = [pod for pod, seat in unit.seats.items() if seat.priority and pod not in unit.horizons]
        if unit.horizons and unexposed:
            raise InputError(
                f"{unit.groups[0].path}.expose", f"{unexposed[0]} can become primary, so it needs a host too."
            )


def _check_write_concern(cluster: Cluster) -> None:
    wanted = dig(cluster.default_write_concern, "w")
    for unit in cluster.units_of(Part.REPLSETS):
        holders = sum(not seat.arbiter for seat in unit.seats.values())
        if isinstance(wanted, int) and wanted > holders:
            raise InputError(
                "mongodb_default_write_concern",
                f"w is {wanted}, but {unit.service} has data on {holders} only, so no write could be acknowledged.",
            )


def _check_replset(unit: Unit) -> None:
    path, seats = unit.groups[0].path, unit.seats.values()
    voters = sum(seat.votes for seat in seats)
    if len(seats) > MOST_MEMBERS:
        raise InputError(path, f"{len(seats)} members, and MongoDB allows {MOST_MEMBERS}.")
    if voters > MOST_VOTERS:
        raise InputError(path, f"{voters} voters, and MongoDB allows {MOST_VOTERS}. Move some to 'nonvoting'.")
    if sum(seat.arbiter for seat in seats) > 1:
        raise InputError(f"{path}.arbiter.size", "MongoDB allows one arbiter in a replica set.")
    if not any(seat.priority for seat in seats):
        raise InputError(path, "no member can become primary. Give one a vote and a priority above 0.")
    for group in unit.groups:
        if port(group.configuration) != unit.port:
            raise InputError(f"{group.path}.configuration.net.port", "a replset's groups share one port.")


def _risk(unit: Unit) -> str | None:
    seats = unit.seats.values()
    voters = sum(seat.votes for seat in seats)
    if voters % 2 == 0:
        return f"{voters} voters is an even number, so a split down the middle leaves no primary."
    if voters > 1 and sum(seat.votes for seat in seats if not seat.arbiter) <= write_majority(seats):
        return "with one data member down, too few are left to acknowledge a majority write."
    if voters > 1 and sum(seat.priority > 0 for seat in seats) == 1:
        return "only one member can become primary, so with it down no write is acknowledged."
    return None

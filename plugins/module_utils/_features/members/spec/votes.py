"""What must hold for a replica set's members and votes, and what only deserves a warning."""

from __future__ import annotations

from collections.abc import Collection

from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.component import Component, Part
from ...._model.member import (
    MOST_MEMBERS,
    MOST_VOTERS,
    MemberConfig,
    count_electable,
    needs_every_writer,
)
from .configuration import port


def declared_configs(component: Component) -> list[MemberConfig] | None:
    """Those of the whole set. None where the inventory leaves some votes as they are."""
    others = [one for one in component.external if not one.absent]
    if component.admits_others or not all({"votes", "priority"} <= one.settings.keys() for one in others):
        return None
    return [*component.configs.values(), *(one.applied_to(MemberConfig()) for one in others)]


def vote_warnings(cluster: Cluster) -> list[str]:
    found = []
    for component in cluster.replsets:
        if (configs := declared_configs(component)) is None:
            continue
        if sum(config.votes for config in configs) == 1:
            found.append(f"{component.service} has a single voting member: every restart of it is an outage.")
        elif (risk := _risk(configs)) and not cluster.other_sites:  # `status` judges those.
            found.append(f"{component.service}: {risk}")
    return found


def check_replset(component: Component, allow_unsafe: bool) -> None:
    path, whole = component.groups[0].path, declared_configs(component)
    configs = whole or list(component.configs.values())
    voters = sum(config.votes for config in configs)
    if len(configs) > MOST_MEMBERS:
        raise InputError(path, f"{len(configs)} members, and MongoDB allows {MOST_MEMBERS}.")
    if voters > MOST_VOTERS:
        raise InputError(path, f"{voters} voters, and MongoDB allows {MOST_VOTERS}. Move some to 'nonvoting'.")
    if sum(config.arbiter for config in configs) > 1:
        raise InputError(f"{path}.arbiter.size", "MongoDB allows one arbiter in a replica set.")
    if whole and not any(config.priority for config in configs):
        raise InputError(path, "no member can become primary. Give one a vote and a priority above 0.")
    for group in component.groups:
        if group.is_delayed and component.part is Part.CONFIG_SERVER:
            raise InputError(f"{group.path}.secondary_delay_secs", "MongoDB allows no delayed config server.")
        if port(group.configuration) != component.port:
            raise InputError(f"{group.path}.configuration.net.port", "a replset's groups share one port.")
    # A set that is moving, or has lost a site, may have any number of voters.
    moving = any(one.site or not one.absent for one in component.external)
    if whole and not (allow_unsafe or moving) and (risk := _risk(whole)):
        raise InputError(path, f"{risk} Set mongodb_allow_unsafe to accept that.")


def _risk(configs: Collection[MemberConfig]) -> str | None:
    voters = sum(config.votes for config in configs)
    if voters % 2 == 0:
        return f"{voters} voters is an even number, so a split down the middle leaves no primary."
    if voters > 1 and needs_every_writer(configs):
        return "with one data member down, too few are left to acknowledge a majority write."
    if voters > 1 and count_electable(configs) == 1:
        return "only one member can become primary, so with it down no write is acknowledged."
    return None

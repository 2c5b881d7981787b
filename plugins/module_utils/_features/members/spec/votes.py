"""What must hold for a replica set's members and votes, and what only deserves a warning."""

from __future__ import annotations

from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.member import MOST_MEMBERS, MOST_VOTERS, write_majority
from ...._model.spec import Component
from .configuration import port


def vote_warnings(cluster: Cluster) -> list[str]:
    found = []
    for component in cluster.replsets:
        if sum(config.votes for config in component.configs.values()) == 1:
            found.append(f"{component.service} has a single voting member: every restart of it is an outage.")
        elif risk := _risk(component):
            found.append(f"{component.service}: {risk}")
    return found


def check_replset(component: Component, allow_unsafe: bool) -> None:
    path, configs = component.groups[0].path, component.configs.values()
    voters = sum(config.votes for config in configs)
    if len(configs) > MOST_MEMBERS:
        raise InputError(path, f"{len(configs)} members, and MongoDB allows {MOST_MEMBERS}.")
    if voters > MOST_VOTERS:
        raise InputError(path, f"{voters} voters, and MongoDB allows {MOST_VOTERS}. Move some to 'nonvoting'.")
    if sum(config.arbiter for config in configs) > 1:
        raise InputError(f"{path}.arbiter.size", "MongoDB allows one arbiter in a replica set.")
    if not any(config.priority for config in configs):
        raise InputError(path, "no member can become primary. Give one a vote and a priority above 0.")
    for group in component.groups:
        if port(group.configuration) != component.port:
            raise InputError(f"{group.path}.configuration.net.port", "a replset's groups share one port.")
    if not allow_unsafe and (risk := _risk(component)):
        raise InputError(path, f"{risk} Set mongodb_allow_unsafe to accept that.")


def _risk(component: Component) -> str | None:
    configs = component.configs.values()
    voters = sum(config.votes for config in configs)
    if voters % 2 == 0:
        return f"{voters} voters is an even number, so a split down the middle leaves no primary."
    if voters > 1 and sum(config.votes for config in configs if not config.arbiter) <= write_majority(configs):
        return "with one data member down, too few are left to acknowledge a majority write."
    if voters > 1 and sum(config.priority > 0 for config in configs) == 1:
        return "only one member can become primary, so with it down no write is acknowledged."
    return None

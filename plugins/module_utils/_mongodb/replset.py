"""The commands that change a replica set. Only a recovery forces one."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress

from .._base.data import Json, without_nulls
from .._base.errors import Transient
from .._model.component import Component, Part
from .._model.member import MemberConfig
from .._model.reports import HORIZON, horizon, horizons_in
from .server import CommandError, Server, TransientCommandError

_MAJORITY = {"w": "majority"}
_STALE_CONFIG = 103
_HEARTBEAT_SECONDS = 2.5
_CATCH_UP_SECONDS, _STAND_ASIDE_SECONDS = 10, 15


def _settings(config: MemberConfig) -> Json:
    return {
        "votes": config.votes,
        "priority": config.priority,
        "hidden": config.hidden,
        "arbiterOnly": config.arbiter,
        "tags": config.tags,
        "secondaryDelaySecs": config.delay,
    }


def initiate(server: Server, component: Component, config: MemberConfig) -> None:
    founder = {"_id": 0, "host": component.address(server.pod), **_settings(config)}
    first = {"_id": component.set_name, "members": [founder]}
    server.run(
        {"replSetInitiate": first | ({"configsvr": True} if component.part is Part.CONFIG_SERVER else {})}, seconds=60
    )


def reconfigure(
    primary: Server, component: Component, seen: Json, configs: dict[str, MemberConfig], force: bool = False
) -> None:
    """`seen` is the config that the step was planned from; its version makes MongoDB refuse a stale step."""
    present = {component.pod_at(member["host"]): member for member in seen["members"]}
    fresh_ids = iter(_fresh_ids([member["_id"] for member in seen["members"]]))
    members = [
        (present.get(pod) or {"_id": next(fresh_ids), "host": component.address(pod)}) | _settings(config)
        for pod, config in configs.items()
    ]
    known = horizons_in(component, seen)
    horizons = {pod: horizon(component.horizons | known, pod) for pod in configs if known}
    _replace_members(primary, seen, _with_horizons(component, members, horizons), force)


def readdress(primary: Server, component: Component, seen: Json, pod: str) -> None:
    """It keeps its ID, and so its vote and its place in the oplog."""
    members = [
        member | {"host": component.address(pod)} if component.pod_at(member["host"]) == pod else member
        for member in seen["members"]
    ]
    _replace_members(primary, seen, members, force=False)


def set_horizons(primary: Server, component: Component, seen: Json, horizons: dict[str, str]) -> None:
    _replace_members(primary, seen, _with_horizons(component, seen["members"], horizons), force=False)


def _with_horizons(component: Component, members: list[Json], horizons: dict[str, str]) -> list[Json]:
    """Those of other names are the user's, and stay."""
    result = []
    for member in members:
        named = without_nulls(member.get("horizons", {}) | {HORIZON: horizons.get(component.pod_at(member["host"]))})
        result.append(without_nulls(member | {"horizons": named or None}))
    return result


def _replace_members(primary: Server, seen: Json, members: list[Json], force: bool) -> None:
    config = {key: value for key, value in seen.items() if key != "term"}
    try:
        wanted = config | {"members": members, "version": seen["version"] + 1}
        primary.run({"replSetReconfig": wanted, "force": force}, seconds=30)
    except CommandError as error:
        if error.code == _STALE_CONFIG and "version" in str(error):
            raise Transient(str(error)) from error
        raise


def _fresh_ids(taken: list[int]) -> list[int]:
    """Upwards from the highest, because members that left may still be remembered under theirs."""
    return [number for step in range(1, 257) if (number := (max(taken) + step) % 256) not in taken]


def step_down(primary: Server, successors: Collection[Server], others: Collection[Server]) -> None:
    """The primary picks its heir, so members that should not be picked stand aside for a moment."""
    try:
        for server in successors:
            server.run({"replSetFreeze": 0})
        for server in others:
            server.run({"replSetFreeze": _STAND_ASIDE_SECONDS})
        if others:
            time.sleep(_HEARTBEAT_SECONDS)  # That is how the primary learns who is frozen.
        command = {"replSetStepDown": _STAND_ASIDE_SECONDS, "secondaryCatchUpPeriodSecs": _CATCH_UP_SECONDS}
        primary.run(command, seconds=_CATCH_UP_SECONDS + 5)
    except TransientCommandError:
        for server in others:
            with suppress(Transient):
                server.run({"replSetFreeze": 0})
        raise


def redial(server: Server, addresses: list[str]) -> None:
    """Ends its attempts to reach these peers, so that its next heartbeat looks their names up again."""
    server.run({"dropConnections": 1, "hostAndPort": addresses})


def follow(secondary: Server, address: str) -> None:
    """Until it next has reason to choose a source. It would make an initial sync start over."""
    secondary.run({"replSetSyncFrom": address})


def set_maintenance(secondary: Server, enabled: bool) -> None:
    """It goes on voting and copying, but serves no reads. A restart ends the mode too."""
    secondary.run({"replSetMaintenance": enabled}, seconds=2)


def pin_write_concern(primary: Server, concern: Json) -> None:
    primary.run({"setDefaultRWConcern": 1, "defaultWriteConcern": concern, "writeConcern": _MAJORITY}, seconds=30)


def change_account(primary: Server, database: str, command: Json) -> None:
    primary.run(command | {"writeConcern": _MAJORITY}, database, seconds=30)


def append_oplog_note(primary: Server, text: str) -> None:
    primary.run({"appendOplogNote": 1, "data": {"msg": text}, "writeConcern": _MAJORITY}, seconds=30)


def drop_database(server: Server, name: str, seconds: float) -> None:
    server.run({"dropDatabase": 1, "writeConcern": _MAJORITY}, name, seconds)


def raise_compatibility(server: Server, version: str, seconds: float) -> None:
    server.run({"setFeatureCompatibilityVersion": version, "confirm": True}, seconds=seconds)

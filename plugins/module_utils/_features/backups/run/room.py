"""Measures the members' volumes, before a restore drops anything and after."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...._base.errors import Refusal
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._model.component import Component
from ...._model.reports import Report, State
from ...._mongodb import contents
from ...._mongodb.server import Server
from ..plan.room import Disk, Load, shortages
from ..spec.namespaces import Namespace

# MongoDB keeps a dropped collection's files for five minutes, and then until a checkpoint.
_FREEING_SECONDS = 450
_SYSTEM = ("admin", "config", "local")


def disk_of(server: Server, member: str, replset: str, replaced: Sequence[Namespace] | None) -> Disk:
    """With None, all that it holds is replaced."""
    space, sizes = contents.space(server), contents.sizes(server)
    whole = sizes.keys() - _SYSTEM if replaced is None else {one.db for one in replaced if not one.collection}
    freed = sum(sizes.get(name, 0) for name in whole) + sum(
        found.get("stored", 0) + found.get("indexed", 0)
        for one in replaced or ()
        if one.collection
        for found in contents.describe(server, one.db)
        if found["name"] == one.collection
    )
    pending = space["total"] - space["free"] - sum(sizes.values()) if space.pop("dropping") else 0
    return Disk(member, replset, replaced=freed, pending=max(pending, 0), **space)


def require_room(run: ClusterRun, loads: dict[str, Load], replaced: Sequence[Namespace] | None) -> None:
    def may_come(disk: Disk) -> bool:
        return 0 < disk.lacks(loads[disk.replset]) <= disk.pending

    disks, silent = _settled(run, loads, replaced, may_come)
    for component, pod in silent:
        if component.configs[pod].votes and loads[component.name].builds:
            raise Refusal(f"{pod} does not serve, and MongoDB finishes no index without every voter. Mend it first.")
        run.task.warnings.append(f"{pod} does not serve, so its room was not checked.")
    if short := shortages(disks, loads):
        raise Refusal(
            "\n".join(["The backup does not fit.", *short, "Raise storage.size and deploy, or restore a smaller part."])
        )


def await_room(run: ClusterRun, loads: dict[str, Load]) -> None:
    """After the drop, when going on is the best that is left to do."""
    _settled(run, loads, (), lambda disk: bool(disk.pending and disk.lacks(loads[disk.replset])))


def _settled(
    run: ClusterRun, loads: dict[str, Load], replaced: Sequence[Namespace] | None, waits: Callable[[Disk], bool]
) -> tuple[list[Disk], list[tuple[Component, str]]]:
    deadline = Deadline(_FREEING_SECONDS)
    while True:
        disks, silent = run.persist(member_disks, run, loads, replaced)
        if deadline.expired or not (waiting := list(filter(waits, disks))):
            return disks, silent
        run.say(f"wait for {waiting[0].member} to free the space of dropped collections, which takes some minutes")
        deadline.pause()


def member_disks(
    run: ClusterRun, loads: dict[str, Load], replaced: Sequence[Namespace] | None
) -> tuple[list[Disk], list[tuple[Component, str]]]:
    """And the members that hold data and do not serve."""
    components, disks, silent = [one for one in run.cluster.replsets if one.name in loads], [], []
    reports = run.servers.reports(run.look(), components)
    for component in components:
        for pod, config in component.configs.items():
            if reports[component.name].get(pod, Report()).state in (State.PRIMARY, State.SECONDARY):
                disks.append(disk_of(run.servers.member(component, pod), pod, component.name, replaced))
            elif not config.arbiter:
                silent.append((component, pod))
    return disks, silent

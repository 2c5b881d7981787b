"""What the member planners make of members that are not our pods."""

from __future__ import annotations

from dataclasses import replace

from ...._base.errors import InputError, Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.member import MemberConfig, is_external
from ...._model.reports import Reports, State
from ...._model.steps import Step
from .steps import FORESEEN_ID, Reconfigure
from .view import MemberState, View

_NEWCOMER = MemberConfig(votes=0, priority=0)


def external_goal(component: Component, view: View) -> dict[str, MemberConfig]:
    """Whatever the inventory does not say of them stays as it is."""
    wanted = {name: config for name, config in (view.configs or {}).items() if is_external(name)}
    for one in component.external:
        if one.absent:
            wanted.pop(one.address, None)
        elif not one.site:
            wanted[one.address] = one.applied_to(wanted.get(one.address, _NEWCOMER))
    return wanted


def require_own_names(component: Component, reports: Reports) -> None:
    """Under another name, a member would be added twice, or be left when it was to be retired."""
    for one in component.external:
        if one.address in reports and (known := reports[one.address].address) not in ("", one.address):
            raise Refusal(
                f"The replica set knows {one.address} as {known}. "
                + (f"Deploy {one.site} first." if one.site else "Write that as its host under external.")
            )


def require_no_slip(component: Component, view: View) -> None:
    """A misspelt host that is to be retired would pass for one that has been, and its machine be shut down."""
    members = [name for name in view.configs or {} if is_external(name)]
    unlisted = [name for name in members if not component.external_at(name)]
    unknown = [one.address for one in component.external if not one.site and one.address not in members]
    if unknown and unlisted:
        raise InputError(
            f"{component.groups[0].path}.external",
            f"{unknown[0]} is no member, while {', '.join(unlisted)} is not listed. Correct the host, or list both.",
        )


def require_alone(cluster: Cluster, path: str, what: str) -> None:
    """For work that must reach every member."""
    if cluster.join or any(not one.absent for component in cluster.replsets for one in component.external):
        way_out = "Mark the other sites absent, and deploy first." if cluster.other_sites else "Retire those first."
        raise InputError(path, f"{what} cannot reach members that are not this cluster's pods. {way_out}")


def require_no_sites(cluster: Cluster, path: str, what: str) -> None:
    """Even an absent site must keep its key and CA, to be taken back."""
    if len(cluster.sites) > 1:
        raise InputError(path, f"{what} would shut the other sites out. First take them out of mongodb_sites.")
    require_alone(cluster, path, what)


def supposed(component: Component, view: View) -> View:
    """For a plan that has no pod to ask through: the set is well, and as the inventory says."""
    others = {one.address: one.applied_to(MemberConfig()) for one in component.external if not one.absent}
    ours = component.configs if any(view.claims.values()) else {}
    if not any(config.priority for config in (others | ours).values()):
        others[component.seeds_elsewhere[0]] = MemberConfig()
    primary = max(others, key=lambda name: others[name].priority, default="")
    well = MemberState("", ready=True, caught_up=True, seen_by_primary=True, set_id=view.recorded_id or FORESEEN_ID)
    members = {
        name: replace(well, name=name, state=State.PRIMARY if name == primary and config.priority else State.SECONDARY)
        for name, config in others.items()
    }
    return replace(view, configs=others | ours, members=view.members | members)


def retirement_warnings(component: Component, view: View, steps: list[Step]) -> list[str]:
    last = [step.configs for step in steps if isinstance(step, Reconfigure)][-1:]
    gone = [name for configs in last for name in view.configs or {} if is_external(name) and name not in configs]
    if not gone:
        return []
    return [
        f"A client whose connection string lists only {', '.join(gone)} goes on until it restarts, and then cannot "
        f"start. First give every client the members of {component.service} that stay."
    ]

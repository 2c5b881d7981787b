"""A member has no vote while its volume goes.

It acknowledges writes until it has stopped. With a vote, that would count towards a majority, and such a write could
be left on the primary alone. A tag in the same config keeps its priority, so that any later run can give both back.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ...._model.member import MOST_VOTERS, MemberConfig, majority
from ...._model.reports import State
from ...._model.steps import Step
from .steps import Reconfigure, wait_for
from .view import MemberState, View, holds_majorities


def suspend_vote(view: View, member: MemberState) -> Step | None:
    """Beside one other voter with data there is no need: every majority includes that one."""
    configs = view.configs or {}
    writers = [pod for pod, config in configs.items() if config.votes and not config.arbiter]
    if not (member.wipe and member.state is State.SECONDARY and member.name in writers and len(writers) > 2):
        return None
    wanted = configs | {member.name: configs[member.name].suspended()}
    if not view.write_concern and _is_majority_by_default(configs) != _is_majority_by_default(wanted):
        return None  # MongoDB would refuse. That takes four voters with data, so a write stays on two.
    step = Reconfigure(f"suspend the vote of {member.name}, whose volume is to go", wanted)
    behind = [pod for pod in writers if pod != member.name and not view.member(pod).dependable]
    return (None if holds_majorities(view, wanted) else wait_for(behind, "to catch up")) or step


def return_vote(view: View, but: str = "") -> Step | None:
    """As soon as the new server is heard: a copy can take hours, and until then the set can spare no other voter."""
    configs = view.configs or {}
    for member in map(view.member, _returnable(view)):
        if member.name != but and member.state in (State.SYNCING, State.SECONDARY) and member.seen_by_primary:
            wanted = with_new_voter(configs, member.name, configs[member.name].unsuspended())
            if holds_majorities(view, wanted) or not holds_majorities(view, configs):
                what = "priority" if configs[member.name].votes else "vote"
                return Reconfigure(f"give {member.name} its {what} back", wanted)
    return None


def with_new_voter(configs: dict[str, MemberConfig], pod: str, config: MemberConfig) -> dict[str, MemberConfig]:
    """Beside an arbiter and a lone data voter, MongoDB takes the vote first and the priority later."""
    lone_writer = sum(other.votes for other in configs.values() if not other.arbiter) == 1
    if lone_writer and any(other.arbiter for other in configs.values()):
        config = replace(config, priority=0, tags=configs[pod].tags)
    return configs | {pod: config}


def await_votes(view: View, among: Collection[str]) -> Step | None:
    return wait_for([pod for pod in _returnable(view) if pod in among], "to be able to vote again")


def _returnable(view: View) -> list[str]:
    return view.suspended if sum(config.votes for config in (view.configs or {}).values()) < MOST_VOTERS else []


def _is_majority_by_default(configs: dict[str, MemberConfig]) -> bool:
    """MongoDB's rule for the implicit default write concern."""
    voters, arbiters = sum(one.votes for one in configs.values()), sum(one.arbiter for one in configs.values())
    return not arbiters or voters - arbiters > majority(voters)

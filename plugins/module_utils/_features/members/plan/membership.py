"""Brings a replica set's config to the goal, changing one vote at a time as MongoDB requires."""

from __future__ import annotations

from dataclasses import asdict, replace

from ...._base.errors import Refusal
from ...._model.member import MOST_MEMBERS, MOST_VOTERS, MemberConfig, Place
from ...._model.reports import State
from ...._model.steps import Step
from .rollout import retire_primary
from .steps import Reconfigure, wait_for
from .view import Goal, View, holds_majorities
from .votes import with_new_voter


def shed_dead(goal: Goal, view: View) -> Step | None:
    """A dead member that is to lose its vote or to leave anyway must not hold up everything else."""
    configs = view.configs or {}
    for pod in _leaving(goal, configs):
        member, step = view.member(pod), _shed(goal, configs, pod)
        # Without one that is down, neither majority is harder to reach, even where one is lost already.
        if member.down or (not member.serving and holds_majorities(view, step.configs)):
            return step
    return None


def reshape(goal: Goal, view: View) -> Step | None:
    """Members are added before others leave, so that the set never has fewer copies than it must."""
    return _join(goal, view) or _adjust(goal, view) or _grant_vote(goal, view) or _retire(goal, view)


def _join(goal: Goal, view: View) -> Step | None:
    configs = view.configs or {}
    joining = [pod for pod, config in goal.configs.items() if pod not in configs and not config.arbiter]
    joining = joining[: MOST_MEMBERS - len(configs)]
    if not joining:
        return None
    # With no vote until it has the data, a new member cannot raise the majority beyond reach.
    voteless = {pod: replace(goal.configs[pod], votes=0, priority=0) for pod in joining}
    return _await_answer(view, joining) or Reconfigure(f"add {', '.join(joining)} with no vote", configs | voteless)


def _adjust(goal: Goal, view: View) -> Step | None:
    """Everything but votes. The primary keeps its priority until it has handed over."""
    configs, adjusted = view.configs or {}, {}
    for pod, config in configs.items():
        wanted = goal.configs.get(pod, config)
        same_vote = (wanted.votes, wanted.arbiter) == (config.votes, config.arbiter)
        if wanted != config and same_vote and (wanted.priority or pod != view.primary):
            adjusted[pod] = wanted
    texts = [
        f"{key} of {pod} to {value}"
        for pod, wanted in adjusted.items()
        for key, value in asdict(wanted).items()
        if getattr(configs[pod], key) != value
    ]
    return Reconfigure(f"set {'; '.join(texts)}", configs | adjusted) if adjusted else None


def _grant_vote(goal: Goal, view: View) -> Step | None:
    configs = view.configs or {}
    if sum(config.votes for config in configs.values()) >= MOST_VOTERS:
        return None
    due = [
        pod for pod, config in configs.items() if _stays(goal, pod, config) and goal.configs[pod].votes > config.votes
    ]
    if due:
        pod = due[0]
        if not (view.member(pod).state is State.SECONDARY and view.member(pod).dependable):
            return wait_for([pod], "to copy the data")
        return _if_safe(view, Reconfigure(f"give {pod} its vote", with_new_voter(configs, pod, goal.configs[pod])))
    for pod, config in goal.configs.items():
        if config.arbiter and pod not in configs and len(configs) < MOST_MEMBERS:
            step = Reconfigure(f"add {pod} as arbiter", configs | {pod: config})
            return _await_answer(view, [pod]) or _if_safe(view, step)
    return None


def _retire(goal: Goal, view: View) -> Step | None:
    configs = view.configs or {}
    leaving = [pod for pod in _leaving(goal, configs) if pod != view.primary]
    staying = [view.member(pod) for pod, config in goal.configs.items() if not config.arbiter]
    if configs.keys() - goal.configs.keys() and staying and all(member.losing_claim for member in staying):
        raise Refusal(
            f"The claim of every member that is to stay in {goal.name} is being deleted. Put the size back, and first "
            f"run the resync playbook with mongodb_members={','.join(member.name for member in staying)}."
        )
    primary = goal.configs.get(view.primary or "")
    successor = any(
        config.priority and pod in goal.configs and goal.configs[pod].priority for pod, config in configs.items()
    )
    if (primary is None or not primary.priority) and (successor or not leaving):
        return retire_primary(goal, view)
    return _if_safe(view, _shed(goal, configs, leaving[0])) if leaving else None


def _leaving(goal: Goal, configs: dict[str, MemberConfig]) -> list[str]:
    """Those that leave or lose their vote: the arbiter first, then from the highest ordinal down."""
    pods = [
        pod
        for pod, config in configs.items()
        if not _stays(goal, pod, config) or config.votes > goal.configs[pod].votes
    ]
    return sorted(pods, key=lambda pod: (not configs[pod].arbiter, -Place.of(pod).ordinal))


def _stays(goal: Goal, pod: str, config: MemberConfig) -> bool:
    return pod in goal.configs and goal.configs[pod].arbiter == config.arbiter


def _shed(goal: Goal, configs: dict[str, MemberConfig], pod: str) -> Reconfigure:
    if _stays(goal, pod, configs[pod]):
        return Reconfigure(f"take the vote of {pod}", configs | {pod: goal.configs[pod]})
    return Reconfigure(
        f"remove {pod} from the replica set", {other: configs[other] for other in configs if other != pod}
    )


def _if_safe(view: View, step: Reconfigure) -> Step:
    """With every present voter well, the change is safe even if a new arbiter has yet to answer."""
    behind = [pod for pod, config in (view.configs or {}).items() if config.votes and not view.member(pod).dependable]
    return (None if holds_majorities(view, step.configs) else wait_for(behind, "to catch up")) or step


def _await_answer(view: View, pods: list[str]) -> Step | None:
    return wait_for([pod for pod in pods if view.member(pod).state is State.SILENT], "to start")

"""The order of a deploy. The role `cluster` runs the stages that have work, in this order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..._base.data import Json
from ..._base.errors import InputError, Refusal
from ..._model.cluster import Cluster
from ..._model.component import WORKLOAD_PARTS, Part
from ..._model.plan import Plan, disturbs, undisturbing
from ..._model.record import require_clear
from ..._model.reports import Observed
from ..._model.steps import Apply, Delete, Step, changes
from ..._model.unfinished import Activity, Conversion
from ..._model.windows import is_closed
from . import stages, workloads
from .draft import Draft
from .windows import left_out


@dataclass(frozen=True)
class Stage:
    name: str
    plan: Callable[[Draft], list[Step]]
    parts: Sequence[Part] | None = None  # It runs only if mongodb_only allows one of these.
    tasks: str = ""  # Its file in the role's tasks/stages, if that has another name.
    follows: tuple[str, ...] = ()  # It also runs whenever one of these has work.
    last: bool = False  # Planned after all others, because it depends on later ones.
    divisible: bool = False  # Its module stops by itself before a step that must wait for the window.


def _workload(part: Part) -> list[Stage]:
    writing = (f"{part}_hooks", f"{part}_statefulsets")
    return [
        Stage(writing[0], partial(workloads.hooks, part), [part], "hooks"),
        Stage(writing[1], partial(workloads.statefulsets, part), [part], "statefulsets"),
        Stage(f"{part}_members", partial(workloads.members, part), [part], "members", follows=writing, divisible=True),
    ]


DEPLOY = (
    # Ahead of the record and of any generated credential, which could not be taken back.
    Stage("join", stages.join, [*WORKLOAD_PARTS, Part.USERS]),
    Stage("credentials", stages.credentials, WORKLOAD_PARTS, follows=("join",)),
    # Ahead of anything that a full disk would block.
    Stage("storage", workloads.growth, divisible=True),
    # Before any pod is made, which then starts with them.
    Stage("settings", workloads.settings, WORKLOAD_PARTS),
    # What the agents mount.
    Stage("backup_hook", stages.agent_hook, [*WORKLOAD_PARTS, Part.BACKUP]),
    Stage("backup_storage", stages.backup_storage),
    # Before any new pod or port needs it.
    Stage("network_policy", stages.network_policy, WORKLOAD_PARTS),
    # A member's Service is there before its horizon.
    Stage("expose", stages.exposure),
    Stage("pause", stages.pause, last=True),
    *(stage for part in WORKLOAD_PARTS for stage in _workload(part)),
    Stage("resume", stages.resume, last=True),
    # Only an attempt shows whether a volume needs a restart to grow.
    Stage("storage_restarts", lambda _draft: [], follows=("storage",)),
    Stage("returning", workloads.returning, tasks="settings"),
    Stage("conversion", stages.conversion, [Part.USERS, Part.SHARDS]),
    Stage("users", stages.users, [Part.USERS], divisible=True),
    Stage("shards", stages.shards, [Part.SHARDS], divisible=True),
    # After a leaving shard has gone, and before the step that cannot be taken back.
    Stage("rotation", stages.rotation, WORKLOAD_PARTS, divisible=True),
    Stage("version", stages.version),
    Stage("backup_schedules", stages.backup_schedules, [Part.BACKUP]),
    Stage("monitoring", stages.monitoring, [Part.MONITORING]),
    Stage("prune", stages.prune, [*WORKLOAD_PARTS, Part.SHARDS, Part.BACKUP]),
    # Rollouts of their own, which leaving members and shards are spared.
    Stage("member_auth", stages.member_auth, WORKLOAD_PARTS),
    Stage("encryption", stages.encryption, WORKLOAD_PARTS),
    # Last, so that a broken one holds nothing else up.
    Stage("addons", stages.addons, [Part.ADDONS]),
)
PAUSED = (Stage("stop", stages.stop),)
ABSENT = (Stage("backup_schedules", stages.absence),)


def plan_cluster(cluster: Cluster, observed: Observed) -> Plan:
    whole = _plan(Draft(cluster, observed))
    if not (any(map(disturbs, whole.steps)) and is_closed(cluster.limits.windows, observed.now)):
        return whole
    draft = Draft(cluster, observed, gentle=True)
    # Half a conversion would shut backups and rotations out until the window.
    gentle = Plan() if cluster.existing.converting and not draft.record.find(Conversion) else _plan(draft)
    return replace(gentle, deferred=left_out(whole, gentle), notes=whole.notes, warnings=whole.warnings)


def _plan(draft: Draft) -> Plan:
    cluster, taken = draft.cluster, set[str]()
    require_clear(draft.objects, cluster, Activity.DEPLOY)
    if cluster.adopt_from and not draft.record.format:
        raise InputError(
            "mongodb_adopt_from",
            f"{cluster.adopt_from} is not adopted, and a deploy would make a new, empty database beside it. Run the "
            "adopt playbook. If a new one is what you want, remove this variable.",
        )
    listed: tuple[Stage, ...] = DEPLOY
    if cluster.paused:
        listed = PAUSED
        draft.plan.warnings.append(f"{cluster.name} is paused, so nothing else is planned.")
    elif cluster.site and cluster.site.absent:
        listed = ABSENT
        draft.plan.warnings.append(
            f"The site {cluster.site.host} is absent, so it takes no backups, and nothing else is planned."
        )
    due = [stage for stage in listed if stage.parts is None or draft.only & {*stage.parts}]
    draft.plan.stages = {stage.name: [] for stage in due}
    for stage in sorted(due, key=lambda stage: stage.last):
        steps = [
            step
            for step in (_gently(stage, draft) if draft.gentle else stage.plan(draft))
            if step.identity not in taken
        ]
        taken |= {step.identity for step in steps if _happens_once(step)}
        draft.plan.stages[stage.name] = steps
    if listed is DEPLOY and changes(draft.plan.steps) and (unasked := draft.observed.unasked(cluster)):
        draft.plan.notes.append(
            f"there is no primary to ask in {', '.join(one.service for one in unasked)}, so the plan may list users, "
            "shards and settings that already exist. The run looks again, and changes only what differs"
        )
    return draft.plan


def _gently(stage: Stage, draft: Draft) -> list[Step]:
    try:
        steps = stage.plan(draft)
    except (InputError, Refusal):  # It passed in the whole plan, so it needs something that waits.
        return []
    return undisturbing(steps) if stage.divisible or not any(map(disturbs, steps)) else []


def todo(plan: Plan) -> list[str]:
    """The stages that have work, and the parts that they belong to."""
    busy = [name for name, steps in plan.stages.items() if steps]
    return busy + [part for part in WORKLOAD_PARTS if any(name.startswith(f"{part}_") for name in busy)]


def role_stages(plan: Plan) -> list[Json]:
    return [
        {"tasks": stage.tasks or stage.name, "part": str(stage.parts[0]) if stage.tasks and stage.parts else None}
        for stage in (*PAUSED, *DEPLOY)
        if any(map(plan.stages.get, (stage.name, *stage.follows)))
    ]


def _happens_once(step: Step) -> bool:
    """Several stages may want to make or mend the members' account, or to delete one ConfigMap. The first does."""
    return isinstance(step, Delete) or (isinstance(step, Apply) and step.wanted["kind"] == "ServiceAccount")

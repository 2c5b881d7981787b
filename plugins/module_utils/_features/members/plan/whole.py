"""Plans all that the members module does for some components: their moves, rollouts and changes of members."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects, foresee
from ...._model.plan import undisturbing
from ...._model.record import read_record
from ...._model.reports import Observed, all_of, current_primary
from ...._model.steps import Apply, Restart, Step
from ...storage.plan.moves import check_move, moves_of, plan_beginning, plan_end, postponed
from .external import retirement_warnings
from .requests import moving
from .survey import Request, before_deferring, plan_members, survey


@dataclass
class Rollout:
    request: Request
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    beginning: list[str] = field(default_factory=list)  # The StatefulSets that get their new claim template.
    postponed: list[str] = field(default_factory=list)  # The warnings of moves that lack a primary.
    waiting: set[str] = field(default_factory=set)  # The components whose work was cut short.


def plan_rollout(
    objects: Objects,
    cluster: Cluster,
    components: list[Component],
    observed: Observed,
    request: Request,
    pending: list[Apply],
    gentle: bool,
) -> Rollout:
    """If it is `gentle`, each component stops before its first step that would disturb a client."""
    reports = observed.reports
    moves = [move for move in moves_of(objects, cluster, all_of(reports)) if move.component in components]
    found = Rollout(moving(request, moves, reports))
    for move in moves:
        name = move.component.name
        found.warnings += check_move(objects, cluster, move, reports[name], observed.stocks.get(name))
    for component in components:
        view = survey(objects, cluster, component, reports[component.name], found.request, pending)
        steps = plan_members(cluster, component, view, found.request)
        if gentle and undisturbing(steps) != steps:
            steps = undisturbing(steps) or list(filter(None, [before_deferring(component, view)]))
            found.waiting.add(component.name)
        found.steps += steps
        found.warnings += retirement_warnings(component, view, steps)
    # A move begins only when a volume is about to go, or none has to.
    wiping = {step.component for step in found.steps if isinstance(step, Restart) and step.wipe}
    beginning = [move for move in moves if not move.due or move.component.name in wiping]
    found.beginning = [move.group.statefulset for move in beginning]
    found.request = moving(request, beginning, reports)
    first = plan_beginning(objects, cluster, beginning)
    found.postponed = [
        postponed(move) for move in moves if move.due and not current_primary(reports[move.component.name])
    ]
    stuck = found.waiting | {one.name for one in components if not current_primary(reports[one.name])}
    unfinished = [move for move in moves if move.due and move.component.name in stuck]
    last = plan_end(read_record(foresee(objects, first), cluster), components, unfinished)
    found.steps = [*first, *found.steps, *last]
    return found

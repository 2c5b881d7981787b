"""Takes a database from its former owner, up to where a deploy can go on."""

from __future__ import annotations

from ...._base.errors import Refusal
from ...._engine.cluster_run import ClusterRun
from ...._features.accounts.run.users import add_manager
from ...._features.adoption.plan import owners
from ...._features.adoption.plan.finish import missing_statefulsets
from ...._features.adoption.plan.former import read_former, require_former
from ...._features.adoption.plan.frozen import check_frozen
from ...._features.adoption.run.actions import carry_out
from ...._features.adoption.run.phases import entering, phase_of
from ...._features.adoption.spec import Source
from ...._model.kubernetes.objects import Objects
from ...._model.plan import summary
from ...._model.steps import Step
from ...._model.unfinished import WAY_BACK_OPEN, Adoption
from ...plan import adoption
from ..cluster import parse_spec
from .discover import look_at


def take(run: ClusterRun, source: Source) -> None:
    """Afterwards the objects are ours, and the pods still run as they did."""
    record = run.record()
    if (phase := phase_of(run)) in ("releasing", "finishing"):
        raise Refusal(f"Run the adopt playbook with mongodb_adopt_step={'back' if phase == 'releasing' else 'finish'}.")
    if phase == "saving" or not record.format:
        _save(run, source)
        if run.task.check_mode:
            return
    elif found := record.find(Adoption):
        check_frozen(run.cluster, found.frozen, WAY_BACK_OPEN.format("That"))
    if phase_of(run) == "taking" and (
        read_former(run.look(), run.cluster) or missing_statefulsets(run.look(), run.cluster)
    ):
        _hold(run)
    taken = f"record that {source} has been taken"
    carry_out(run, lambda objects: entering(run, objects, "taken", taken))
    if run.cluster.sharded and phase_of(run) and not (run.task.check_mode or run.cluster.paused):
        add_manager(run)  # Without it, the rollout could not stop the balancer.
    run.task.result["deploy"] = not (run.task.check_mode and phase in ("taking", "returning"))


def _save(run: ClusterRun, source: Source) -> None:
    """The whole adoption is planned before the first write, and then only its saving is carried out."""
    taking: adoption.Taking | None = None

    def whole(objects: Objects) -> list[Step]:
        nonlocal taking
        found = look_at(run, objects, source, run.cluster.name)
        if found.obstacles or not found.cluster:
            raise Refusal("\n- ".join([f"{source} cannot be adopted yet, and nothing was changed.", *found.obstacles]))
        taking = adoption.Taking(objects, found, found.cluster, parse_spec(run.task, found.cluster.layout))
        return taking.forecast(objects, run.now())

    steps = run.forecast(whole)
    run.say(f"plan: {summary(steps)}")
    if taking:
        run.task.warnings += taking.warnings
    if taking and not run.task.check_mode:
        carry_out(run, taking.saving)
        run.read_cluster()
        run.servers.switch_to(run.cluster)


def _hold(run: ClusterRun) -> None:
    former = require_former(run.look(), run.cluster)

    def plan(objects: Objects) -> list[Step]:
        if resource := former.resource and objects.get(former.resource["kind"], former.resource["metadata"]["name"]):
            for obstacle in owners.operator_obstacles(objects, resource, run.kube.everywhere("Deployment")):
                raise Refusal(obstacle)
        return adoption.plan_holding(objects, run.cluster, former, run.now()).steps

    carry_out(run, plan)

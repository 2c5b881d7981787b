"""Closes the way back."""

from __future__ import annotations

from dataclasses import replace

from ...._base.errors import Refusal
from ...._engine.cluster_run import ClusterRun
from ...._model.cluster import no_such_cluster
from ...._model.kubernetes.objects import Objects, remove
from ...._model.steps import Step
from ...._model.unfinished import Adoption
from ...volumes.run import with_unfinished
from ..plan.finish import check_finish, left_to_the_user, plan_leftovers
from ..plan.former import former_secret, read_former
from .actions import carry_out
from .phases import entering, phase_of


def finish(run: ClusterRun) -> None:
    cluster, phase = run.cluster, phase_of(run)
    if not run.record().format:
        raise no_such_cluster(cluster.name, cluster.namespace)
    if not phase:
        return
    if phase not in ("taken", "finishing"):
        step = "back" if phase == "releasing" else "take"
        raise Refusal(f"The adoption is halfway. First run the adopt playbook with mongodb_adopt_step={step}.")
    former = read_former(run.look(), cluster)
    if phase == "taken":
        check_finish(run.look(), cluster, former)

    def plan(objects: Objects) -> list[Step]:
        steps = entering(run, objects, "finishing", "record that the way back is closed")
        steps = [replace(step, irreversible=True) for step in steps]
        steps += plan_leftovers(objects, cluster, former) if former else []
        if saved := objects.get("Secret", former_secret(cluster)):
            steps += remove(saved, "there is no way back", irreversible=True)
        record = run.record(objects)
        return steps + record.end("record that the adoption is finished", record.find(Adoption))

    carry_out(run, with_unfinished(run, plan))
    if former and (left := left_to_the_user(run.look(), cluster, former)):
        run.task.warnings.append(
            f"The cluster no longer uses these. Delete those that no client needs: {', '.join(left)}."
        )

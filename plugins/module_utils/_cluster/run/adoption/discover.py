"""The discover module."""

from __future__ import annotations

from ...._base import values
from ...._base.task import Task
from ...._engine.executor import Bounds
from ...._engine.run import Run
from ...._features.adoption.plan.variables import as_host_vars
from ...._features.adoption.run.survey import survey_of
from ...._features.adoption.spec import Source, parse_source
from ...._model.kubernetes.objects import Objects
from ...._model.spec import DEFAULT_NAMESPACE
from ...plan import adoption


def discover(task: Task) -> None:
    name = values.service_name(task.options["name"], "mongodb_name")
    namespace = values.dns_label(task.options["namespace"] or DEFAULT_NAMESPACE, "mongodb_namespace")
    source, run = parse_source(task.options["source"]), Run(task, namespace, Bounds(name))
    found = look_at(run, run.look(), source, name)
    variables = found.variables | {"adopt_from": str(source)}
    changes = found.changes(found.cluster) if found.cluster else []
    task.result = {
        "changed": False,
        "host_vars": as_host_vars(variables),
        "changes": changes,
        "obstacles": found.obstacles,
    }
    for line in (*(f"adopt would: {text}" for text in changes), *(f"in the way: {text}" for text in found.obstacles)):
        run.say(line)
    run.say(f"{source} {'cannot be adopted yet' if found.obstacles else 'can be adopted'}")


def look_at(run: Run, objects: Objects, source: Source, name: str) -> adoption.Description:
    survey = survey_of(run, objects, source)
    deployments = run.kube.everywhere("Deployment") if survey.resource else None
    return adoption.description(objects, survey, name, deployments, run.kube.now())

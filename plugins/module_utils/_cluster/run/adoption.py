"""The discover and adopt modules."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from ..._base import values
from ..._base.data import dig
from ..._base.errors import Failure, InputError, Refusal
from ..._base.task import Task
from ..._engine.cluster_run import ClusterRun
from ..._engine.executor import Bounds
from ..._engine.run import Planner, Run
from ..._features.accounts.run.users import add_manager, drop_own_users
from ..._features.adoption.manifests import image_trial, replication_drop
from ..._features.adoption.plan import back, owners, take
from ..._features.adoption.plan.former import Former, former_secret, read_former, require_former
from ..._features.adoption.plan.frozen import check_frozen
from ..._features.adoption.plan.steps import RunOnce
from ..._features.adoption.plan.variables import as_host_vars
from ..._features.adoption.run.actions import perform
from ..._features.adoption.run.survey import survey_of
from ..._features.adoption.spec import FROM, Source, parse_source, parse_step
from ..._features.members.plan.requests import retries
from ..._features.members.run.supervisor import Supervisor
from ..._features.sharding.run.rollout import balancer_at_rest
from ..._features.volumes.run import finish_recreating
from ..._model.kubernetes import pods
from ..._model.kubernetes.objects import Objects, remove
from ..._model.kubernetes.pods import component_pods, is_ready, situation
from ..._model.plan import summary
from ..._model.spec import DEFAULT_NAMESPACE, WORKLOAD_PARTS
from ..._model.steps import Step
from ..._model.unfinished import WAY_BACK_OPEN, Activity, Adoption
from ..plan import adoption
from .cluster import cluster_run, parse_spec
from .teardown import stop

_CONSEQUENCES = {
    "take": "this takes the database from its owner, and restarts its servers.",
    "back": "this hands the cluster back, and restarts its servers.",
    "finish": "this closes the way back for good.",
}


def discover(task: Task) -> None:
    name = values.service_name(task.options["name"], "mongodb_name")
    namespace = values.dns_label(task.options["namespace"] or DEFAULT_NAMESPACE, "mongodb_namespace")
    source, run = parse_source(task.options["source"]), Run(task, namespace, Bounds(name))
    found = _describe(run, run.look(), source, name)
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


def _describe(run: Run, objects: Objects, source: Source, name: str) -> adoption.Description:
    survey = survey_of(run, objects, source)
    deployments = run.kube.everywhere("Deployment") if survey.resource else None
    return adoption.description(objects, survey, name, deployments, datetime.fromtimestamp(run.kube.now(), UTC))


def adopt(task: Task) -> None:
    step = parse_step(task.options["step"])
    source = parse_source(task.options["source"]) if task.options["source"] or step == "take" else None
    with cluster_run(task, Activity.ADOPT) as run:
        if not task.check_mode:
            values.require_confirmation(task.options["confirm"], run.cluster.name, _CONSEQUENCES[step])
        record = run.record()
        if record.format and record.layout.source != str(source or record.layout.source or "nothing"):
            origin = f"was adopted from {record.layout.source}" if record.layout.source else "was not adopted"
            raise InputError(FROM, f"the namespace has a cluster {run.cluster.name} of ours already, which {origin}.")
        task.result["deploy"] = False
        if step == "take" and source:
            _take(run, source)
        elif step == "back":
            _back(run)
        else:
            _finish(run)


def _phase(run: ClusterRun, objects: Objects | None = None) -> str:
    return found.phase if (found := run.record(objects).find(Adoption)) else ""


def _entering(run: ClusterRun, objects: Objects, phase: str, text: str) -> list[Step]:
    record = run.record(objects)
    found = record.find(Adoption)
    return record.enter(text, replace(found, phase=phase)) if found else []  # type: ignore[arg-type]


def _converge(run: ClusterRun, plan: Planner) -> None:
    run.converge(plan, partial(perform, run))


def _take(run: ClusterRun, source: Source) -> None:
    """Up to where a deploy can go on: the objects are ours, and the pods still run as they did."""
    record = run.record()
    if (phase := _phase(run)) in ("releasing", "finishing"):
        raise Refusal(f"Run the adopt playbook with mongodb_adopt_step={'back' if phase == 'releasing' else 'finish'}.")
    if phase == "saving" or not record.format:
        _save(run, source)
        if run.task.check_mode:
            return
    elif found := record.find(Adoption):
        check_frozen(run.cluster, found.frozen, WAY_BACK_OPEN.format("That"))
    if _phase(run) == "taking" and (
        read_former(run.look(), run.cluster) or back.missing_statefulsets(run.look(), run.cluster)
    ):
        _hold(run)
    taken = f"record that {source} has been taken"
    _converge(run, lambda objects: _entering(run, objects, "taken", taken))
    if run.cluster.sharded and not run.task.check_mode:
        add_manager(run)  # Without it, the rollout could not stop the balancer.
    run.task.result["deploy"] = not (run.task.check_mode and phase in ("taking", "returning"))


def _save(run: ClusterRun, source: Source) -> None:
    """The whole adoption is planned before the first write, and then only its saving is carried out."""
    taking: adoption.Taking | None = None

    def whole(objects: Objects) -> list[Step]:
        nonlocal taking
        found = _describe(run, objects, source, run.cluster.name)
        if found.obstacles or not found.cluster:
            raise Refusal("\n- ".join([f"{source} cannot be adopted yet, and nothing was changed.", *found.obstacles]))
        taking = adoption.Taking(objects, found, found.cluster, parse_spec(run.task, found.cluster.layout))
        return taking.forecast(objects, run.now())

    steps = run.forecast(whole)
    run.say(f"plan: {summary(steps)}")
    if taking:
        run.task.warnings += taking.warnings
    if taking and not run.task.check_mode:
        _converge(run, taking.saving)
        run.read_cluster()
        run.servers.switch_to(run.cluster)


def _hold(run: ClusterRun) -> None:
    former = require_former(run.look(), run.cluster)

    def plan(objects: Objects) -> list[Step]:
        if resource := former.resource and objects.get(former.resource["kind"], former.resource["metadata"]["name"]):
            for obstacle in owners.operator_obstacles(objects, resource, run.kube.everywhere("Deployment")):
                raise Refusal(obstacle)
        return adoption.plan_holding(objects, run.cluster, former, run.now()).steps

    _converge(run, plan)


def _back(run: ClusterRun) -> None:
    phase = _phase(run)
    if not run.record().format:
        run.task.warnings.append(f"Namespace {run.cluster.namespace} has no cluster {run.cluster.name} to hand back.")
        return
    if phase in ("", "finishing"):
        raise Refusal(f"The adoption of {run.cluster.name} has been finished, so there is no way back.")
    former = (read_former if phase in ("saving", "releasing") else require_former)(run.look(), run.cluster)
    if former and phase != "saving":
        back.check_way_back(run.look(), former)
        run.forecast(partial(_forecast_back, run, former))
        if run.task.check_mode:
            return
        if _phase(run) in ("taken", "returning"):
            _return(run, former)
        _converge(run, lambda objects: _entering(run, objects, "releasing", "record that the objects go back"))
        if former.is_standalone:
            _restore_standalone(run, former)
        _converge(run, lambda objects: back.plan_release(objects, run.cluster, former).steps)
        run.wait(partial(_unready, run, former), "the former owner's pods", lambda: "Mend them, and run this again.")
    _converge(run, lambda objects: adoption.plan_withdrawal(objects, run.cluster, former))


def _forecast_back(run: ClusterRun, former: Former, objects: Objects) -> list[Step]:
    cluster, plan = run.cluster, take.Sequence(objects)
    plan.add(_entering(run, objects, "returning", "record that the cluster is going back"))
    if _phase(run, objects) in ("taken", "returning"):
        if former.bridges:
            run.require_running()
        plan.add(back.plan_former_templates(objects, former, former.bridges))
        plan.add(back.forecast_restarts(objects, cluster, former))
    plan.add(back.plan_release(plan.objects, cluster, former).steps)
    return plan.steps + adoption.plan_withdrawal(plan.objects, cluster, former)


def _return(run: ClusterRun, former: Former) -> None:
    """A rollout like any other, to the former template."""
    if former.is_standalone:
        node = dig(run.look().get("Pod", run.cluster.home.groups[0].pods[0]), "spec", "nodeName")
        job = image_trial(replace(run.cluster, given_image=former.image), node)
        _converge(run, lambda _objects: [RunOnce(f"see that the image {former.image} can still be had", job)])
    _converge(run, lambda objects: _entering(run, objects, "returning", "record that the cluster is going back"))
    finish_recreating(run)
    if former.is_standalone:
        try:
            run.servers.primary(run.look(), run.cluster.home)  # One that never started is not waited for.
            drop_own_users(run)
        except Failure as failure:
            run.task.warnings.append(f"Any users of ours are left in the database, because {failure}")
        return
    with balancer_at_rest(run, True):
        for components in filter(None, map(run.cluster.components_of, WORKLOAD_PARTS)):
            names = {name for component in components for name in component.statefulsets}  # Listed or not.
            _converge(run, partial(back.plan_former_templates, former=former, names=names))
            Supervisor(run, components, replace(retries(run.look(), run.cluster), reshape=False)).supervise()
    running = [pod for one in run.cluster.present for pod in component_pods(run.look(), run.cluster, one).values()]
    if left := [pod["metadata"]["name"] for pod in running if not pods.former(pod)]:
        raise Failure(f"{', '.join(left)} did not go back. See that the inventory lists all members, and run again.")
    drop_own_users(run)


def _restore_standalone(run: ClusterRun, former: Former) -> None:
    """For as long as our StatefulSet exists, its member may have been a replica set's."""
    if run.look().owned("StatefulSet", run.cluster.name):
        stop(run)
        step = RunOnce("turn the data into a standalone's again", replication_drop(run.cluster))
        _converge(run, lambda _objects: [step])


def _unready(run: ClusterRun, former: Former) -> str:
    objects = run.look()
    for workload in former.workloads:
        running = owners.pods_of(objects, workload)
        if len(running) < workload["spec"]["replicas"]:
            return f"{workload['metadata']['name']} lacks a pod"
        for pod in (one for one in running if not is_ready(one)):
            return f"{pod['metadata']['name']}: {situation(pod) or 'it is not ready'}"
    return ""


def _finish(run: ClusterRun) -> None:
    cluster, phase = run.cluster, _phase(run)
    if not run.record().format:
        raise InputError("mongodb_name", f"there is no cluster {cluster.name} in namespace {cluster.namespace}.")
    if not phase:
        return
    if phase not in ("taken", "finishing"):
        step = "back" if phase == "releasing" else "take"
        raise Refusal(f"The adoption is halfway. First run the adopt playbook with mongodb_adopt_step={step}.")
    former = read_former(run.look(), cluster)
    if phase == "taken":
        back.check_finish(run.look(), cluster, former)

    def plan(objects: Objects) -> list[Step]:
        steps = _entering(run, objects, "finishing", "record that the way back is closed")
        steps = [replace(step, irreversible=True) for step in steps]
        steps += back.plan_leftovers(objects, cluster, former) if former else []
        if saved := objects.get("Secret", former_secret(cluster)):
            steps += remove(saved, "there is no way back", irreversible=True)
        record = run.record(objects)
        return steps + record.end("record that the adoption is finished", record.find(Adoption))

    finish_recreating(run)
    _converge(run, plan)
    if former and (left := back.left_to_the_user(run.look(), cluster, former)):
        run.task.warnings.append(
            f"The cluster no longer uses these. Delete those that no client needs: {', '.join(left)}."
        )

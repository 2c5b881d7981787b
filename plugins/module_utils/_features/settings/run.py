"""The settings module."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from ..._base.data import Json, dig
from ..._base.errors import Failure, Transient
from ..._base.threads import side_by_side
from ..._engine.cluster_run import ClusterRun
from ..._model.component import WORKLOAD_PARTS, Component, Kind
from ..._model.kubernetes.objects import Objects
from ..._model.reports import Reports, Settings, State
from ..._model.steps import Step
from ..._mongodb import inspect
from ..._mongodb.server import CommandError, LoginRefused, Server
from ..storage.plan.moves import due_claims, moves_of
from .manifests import log_levels
from .plan import SetLive, names_to_ask, plan_settings, settings_unknown
from .spec import (
    MODE,
    OPLOG_SIZE,
    PARAMETER,
    PROFILING_LEVELS,
    RETENTION,
    SAMPLE_RATE,
    SLOW_MS,
    is_parameter,
    log_component,
)

_PROFILER = {SLOW_MS: "slowms", SAMPLE_RATE: "sampleRate"}
_OPLOG = {OPLOG_SIZE: "size", RETENTION: "minRetentionHours"}
_ANSWERING = (State.PRIMARY, State.SECONDARY, State.ARBITER, State.ROUTER)


def keep_settings(run: ClusterRun) -> None:
    cluster, before = run.cluster, run.record().overlays
    components = cluster.components_of(*(part for part in WORKLOAD_PARTS if part in run.task.options["parts"]))

    def plan(objects: Objects) -> list[Step]:
        seen = observe_settings(run, objects, components, run.servers.reports(objects, components))
        run.ask_again(objects, settings_unknown(objects, cluster, components, seen))
        return plan_settings(objects, cluster, components, seen, due_claims(moves_of(objects, cluster))).steps

    run.converge(plan, partial(_perform, run))
    after = run.record().overlays
    # A kubelet would otherwise take up to a minute to put the flags in the pod.
    changed = {key.rpartition(".")[0] for key in before | after if before.get(key) != after.get(key)}
    groups = [group for component in components for group in component.groups if group.statefulset in changed]
    side_by_side(run.nudge, [pod for group in groups for pod in group.pods])


def observe_settings(
    run: ClusterRun, objects: Objects, components: Iterable[Component], reports: dict[str, Reports]
) -> dict[str, Settings]:
    """By pod, for those that have such settings and can be asked."""
    overlays = run.record(objects).overlays

    def ask(question: tuple[Component, Kind, str, list[str]]) -> Settings | None:
        component, kind, pod, names = question
        with suppress(Transient, LoginRefused):
            return _read(_server(run, objects, component, pod), names, kind not in (Kind.ARBITER, Kind.MONGOS))
        return None

    questions = [
        (component, group.kind, pod, names)
        for component in components
        for group in component.groups
        # The monitor is no user of an arbiter's, and has no login to the routers here.
        if not (run.servers.as_monitor and group.kind in (Kind.ARBITER, Kind.MONGOS))
        if (names := names_to_ask(overlays, objects, run.cluster, group))
        for pod in group.pods
        if pod in reports[component.name] and reports[component.name][pod].state in _ANSWERING
    ]
    answers = zip(questions, side_by_side(ask, questions), strict=True)
    return {pod: answer for (_component, _kind, pod, _names), answer in answers if answer}


def _server(run: ClusterRun, objects: Objects, component: Component, pod: str) -> Server:
    if component.is_replset:
        return run.servers.member(component, pod)
    if not ((live := objects.get("Pod", pod)) and objects.get_if_allowed("Secret", run.cluster.manager_secret)):
        raise Transient(f"there is no login to {pod}")
    return run.servers.managing(component, live)


def _read(server: Server, names: Iterable[str], has_data: bool) -> Settings:
    asked = {name: name.removeprefix(PARAMETER) for name in names if is_parameter(name)}
    parameters = inspect.parameters(server, [*asked.values(), "logComponentVerbosity"])
    found, refused = Json(), dict[str, str]()
    for name in names:
        if (component := log_component(name)) is not None:
            found[name] = dig(parameters["logComponentVerbosity"]["value"], *component, "verbosity")
            refused |= {name: "has no such log component."} if found[name] is None else {}
        elif name in asked and (detail := parameters.get(asked[name])):
            if not detail["settableAtStartup"]:
                refused[name] = "cannot start with this parameter, so it would not outlast a restart."
            elif detail["settableAtRuntime"] and isinstance(detail.get("value"), int | float | str):
                found[name] = detail["value"]
        elif name in asked and "." not in asked[name]:  # A fail point has a dot, and is not listed.
            refused[name] = "has no such parameter."
        elif name in _PROFILER:
            found[name] = inspect.profiler(server, "admin")[_PROFILER[name]]
        elif has_data and name == MODE:
            levels = {inspect.profiler(server, database)["was"] for database in _profiled(server)}
            found[name] = " and ".join(PROFILING_LEVELS[level] for level in sorted(levels))
        elif has_data and name in _OPLOG:
            found[name] = inspect.oplog_megabytes(server) if name == OPLOG_SIZE else inspect.oplog_retention(server)
    return Settings({name: value for name, value in found.items() if value is not None}, refused)


def _profiled(server: Server) -> list[str]:
    """The level is each database's own."""
    return ["admin", *inspect.databases(server)]


def _perform(run: ClusterRun, step: Step) -> None:
    if not isinstance(step, SetLive):
        return run.write(step)
    component = run.cluster.component(step.component)
    server = _server(run, run.look(), component, step.pod)
    try:
        _set(server, step.settings)
    except CommandError as error:
        if isinstance(error, Transient):
            raise
        raise Failure(f"Cannot {step.text}. {error}") from error
    present = _read(server, step.settings, has_data=True).values
    for name in (name for name, value in step.settings.items() if present.get(name) != value):
        raise Failure(f"{step.pod} accepted {name}, but has {present.get(name)} instead. Set that, or leave it out.")
    return None


def _set(server: Server, settings: Json) -> None:
    parameters = {name.removeprefix(PARAMETER): value for name, value in settings.items() if is_parameter(name)}
    if levels := log_levels(settings):
        parameters["logComponentVerbosity"] = levels
    if parameters:
        server.run({"setParameter": 1, **parameters})
    if profiler := {option: settings[name] for name, option in _PROFILER.items() if name in settings}:
        server.run({"profile": -1, **profiler})
    for database in _profiled(server) if MODE in settings else ():
        server.run({"profile": PROFILING_LEVELS.index(settings[MODE])}, database)
    if oplog := {option: float(settings[name]) for name, option in _OPLOG.items() if name in settings}:
        server.run({"replSetResizeOplog": 1, **oplog}, seconds=60)

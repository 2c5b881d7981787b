"""Decides when a wait has gone on for too long, and says what it last saw."""

from __future__ import annotations

import re
import time
from collections import Counter

from ...._base.errors import Failure
from ...._engine.cluster_run import ClusterRun
from ...._engine.deadlines import Deadline
from ...._engine.diagnosis import (
    claim_warnings,
    event_time,
    explain_pod,
    is_damaged,
    is_never_provisioned,
    warnings_about,
)
from ...._model.component import Component
from ...._model.kubernetes import pods
from ...._model.kubernetes.nodes import lost_node, node_trouble
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.pods import component_pods
from ...._model.member import is_external
from ...._model.reports import Report, Reports, State, current_primary
from ...._model.steps import Step, Wait
from ..plan.rollout import is_nearly_mended
from ..plan.trouble import damaged, stale_patience, too_stale
from ..plan.view import Goal, View

_MOST_REPEATS = 10


class PodFailure(Failure):
    """A pod does not start or does not last, so its template may be to blame."""

    def __init__(self, pod: str, message: str) -> None:
        super().__init__(message)
        self.pod = pod


class Progress:
    """Of one replica set, or of the routers."""

    def __init__(self, run: ClusterRun, component: Component) -> None:
        self._run, self._component = run, component
        self._done: Counter[str] = Counter()
        self._seen: set[object] = set()
        self._said: set[str] = set()
        self._least_lag: dict[str, float] = {}
        self._stale_since: float | None = None
        self._deadline = Deadline(run.timeout)
        self._began = event_time(run.kube)

    def succeeded(self, step: Step) -> None:
        self._done[same := f"{step.identity} {step.content}"] += 1
        if self._done[same] > _MOST_REPEATS:
            raise Failure(f"Something keeps undoing this step: {step.text}. Stop whatever else manages the cluster.")
        self.start_over()

    def start_over(self) -> None:
        self._seen.clear()
        self._said.clear()
        self._deadline = Deadline(self._run.timeout)

    def retry(self, step: Step, error: Failure) -> None:
        if self._deadline.expired:
            raise Failure(f"Could not {step.text} within {self._run.timeout} s. The last answer: {error}")
        if self._deadline.news_is_due():
            self._run.say(f"still trying to {step.text}: {error}")

    def require_sound(self, objects: Objects, replaced: dict[str, str]) -> None:
        """A pod that came back well can still fail while the next ones restart."""
        for name, pod in component_pods(objects, self._run.cluster, self._component).items():
            is_new = name in replaced and replaced[name] != pod["metadata"]["uid"]
            for container in pods.out_of_memory(pod) if is_new else ():
                raise PodFailure(
                    name,
                    f"Pod {name} ran out of memory after its restart (OOMKilled). "
                    f"Raise the memory limit of its container {container}, and run again.",
                )

    def wait(self, step: Wait, goal: Goal, view: View, objects: Objects, reports: Reports) -> None:
        def failure(pod: str, problem: str) -> PodFailure:
            return PodFailure(pod, self._account(f"Pod {pod} {problem}.", [pod], objects, reports))

        if step.text not in self._said:
            self._run.say(step.text)
            self._said.add(step.text)
        self._note_progress(step, reports)
        self._require_none_stale(step, view, reports)
        wanted = [pod for pod in step.pods if pod in goal.pods]
        for pod in wanted:
            if pods.is_failing(objects.get("Pod", pod)) and not is_nearly_mended(view.member(pod)):
                raise failure(pod, "does not start")
        if self._deadline.expired:
            headline = f"Gave up after {self._run.timeout} s without progress, trying to {step.text}."
            account = self._account(headline, list(step.pods), objects, reports)
            unstarted = [pod for pod in wanted if _stuck_starting(objects, reports, pod)]
            raise PodFailure(unstarted[0], account) if unstarted else Failure(account)
        if self._deadline.news_is_due():
            for pod in wanted:
                if objects.get("Pod", pod) is None and self._creation_errors(objects, pod):
                    raise failure(pod, "cannot be created")
                if is_never_provisioned(self._run.kube, objects.get("Pod", pod), self._began):
                    raise failure(pod, "gets no volume")
            self._run.say("still waiting: " + "; ".join(self._state(objects, reports, pod) for pod in step.pods))

    def _require_none_stale(self, step: Wait, view: View, reports: Reports) -> None:
        stale = [pod for pod, report in reports.items() if report.too_stale and not view.member(pod).wipe]
        if not (view.primary and {*stale} & {*step.pods}):
            self._stale_since = None
            return
        self._stale_since = self._stale_since or time.monotonic()
        if self._deadline.expired or time.monotonic() - self._stale_since > stale_patience(reports):
            raise Failure(f"{', '.join(stale)}: {too_stale(self._run.cluster.name, stale)}")

    def _note_progress(self, step: Wait, reports: Reports) -> None:
        signs = {step.identity} | {
            (pod, reports[pod].state, reports[pod].copied) for pod in step.pods if pod in reports
        }
        closer = False
        for pod in step.pods:
            lag = _lag(reports, pod)
            closer |= lag < self._least_lag.setdefault(pod, lag)
            self._least_lag[pod] = min(lag, self._least_lag[pod])
        if closer or not signs <= self._seen:
            self._seen |= signs
            self._deadline.extend()

    def _creation_errors(self, objects: Objects, pod: str) -> list[str]:
        statefulset = objects.get("StatefulSet", self._component.member(pod).place.statefulset)
        events = warnings_about(self._run.kube, statefulset, self._began)
        return [event for event in events if re.search("FailedCreate.*(forbidden|is invalid|denied the)", event)]

    def _account(self, headline: str, names: list[str], objects: Objects, reports: Reports) -> str:
        lines = [headline, *(self._state(objects, reports, name) for name in names)]
        for name in [name for name in names if not is_external(name)][:1]:
            pod = objects.get("Pod", name)
            if lost_node(objects, pod):  # Its logs are out of reach.
                continue
            lines += explain_pod(self._run.kube, pod) if pod else self._creation_errors(objects, name)
            lines += claim_warnings(self._run.kube, pod) or warnings_about(
                self._run.kube, objects.get("PersistentVolumeClaim", self._component.member(name).claim)
            )
            if is_damaged(lines) and current_primary(reports):
                return "\n".join([*lines, damaged(self._run.cluster.name, name)])
        return "\n".join([*lines, "Mend the cause and run again. If it only needs longer, raise mongodb_timeout."])

    def _state(self, objects: Objects, reports: Reports, name: str) -> str:
        report, lag, refillable = reports.get(name, Report()), _lag(reports, name), bool(current_primary(reports))
        behind = [f"{lag:.0f} s behind the primary"] if 0 < lag < float("inf") else []
        if is_external(name):
            return f"{name}: {', '.join([report.detail or 'no pod of ours runs to ask it', *behind])}"
        if report.state is State.SILENT and (
            trouble := node_trouble(objects, self._component.member(name), refillable)
        ):
            return f"{name}: {trouble}"
        pod = objects.get("Pod", name)
        relapse = pods.relapse(pod) if report.state is State.SILENT else ""
        facts = [pods.situation(pod) or relapse, "" if relapse else report.detail, report.progress, *behind]
        return f"{name}: {', '.join(filter(None, facts)) or 'not started'}"


def _lag(reports: Reports, pod: str) -> float:
    primary, report = current_primary(reports), reports.get(pod, Report())
    return reports[primary].applied - report.applied if primary and report.applied else float("inf")


def _stuck_starting(objects: Objects, reports: Reports, pod: str) -> bool:
    """One that lags or syncs did start, and restarting it would only set it back."""
    state = reports.get(pod, Report()).state
    return state is State.SILENT or (state is not State.SYNCING and not pods.is_ready(objects.get("Pod", pod)))

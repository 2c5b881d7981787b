"""Decides when a wait has gone on for too long, and says what it last saw."""

from __future__ import annotations

import re
import time
from collections import Counter

from ...._base.errors import Failure
from ...._engine.diagnosis import claim_warnings, event_time, explain_pod, is_never_provisioned, warnings_about
from ...._engine.run import Run
from ...._model.kubernetes import pods
from ...._model.kubernetes.nodes import lost_node, node_trouble
from ...._model.kubernetes.objects import Objects
from ...._model.member import statefulset_of
from ...._model.reports import Report, Reports, State, current_primary
from ...._model.spec import claim_name
from ...._model.steps import Step, Wait
from ..plan.rollout import is_nearly_mended
from ..plan.view import Goal, View

_NEWS_SECONDS = 15
_MOST_REPEATS = 10


class PodFailure(Failure):
    """A pod does not start, so its template may be to blame."""


class Patience:
    """For one replica set, or the routers."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._done: Counter[str] = Counter()
        self._seen: set[object] = set()
        self._least_lag: dict[str, float] = {}
        self._progressed = self._spoke = time.monotonic()
        self._began = event_time(run.kube)

    def succeeded(self, step: Step) -> None:
        self._done[step.text] += 1
        if self._done[step.text] > _MOST_REPEATS:
            raise Failure(f"Something keeps undoing this step: {step.text}. Stop whatever else manages the cluster.")
        self.start_over()

    def start_over(self) -> None:
        self._seen.clear()
        self._progressed = self._spoke = time.monotonic()

    def retry(self, step: Step, error: Failure) -> None:
        if self._has_run_out():
            raise Failure(f"Could not {step.text} within {self._run.timeout} s. The last answer: {error}")
        if self._has_news():
            self._run.say(f"still trying to {step.text}: {error}")

    def wait(self, step: Wait, goal: Goal, view: View, objects: Objects, reports: Reports) -> None:
        if step.text not in self._seen:
            self._run.say(step.text)
        self._note_progress(step, reports)
        wanted = [pod for pod in step.pods if pod in goal.pods]
        for pod in wanted:
            if pods.is_failing(objects.get("Pod", pod)) and not is_nearly_mended(view.member(pod)):
                raise PodFailure(self._account(f"Pod {pod} does not start.", [pod], objects, reports))
        if self._has_run_out():
            headline = f"Gave up after {self._run.timeout} s without progress, trying to {step.text}."
            account = self._account(headline, list(step.pods), objects, reports)
            unstarted = any(_stuck_starting(objects, reports, pod) for pod in wanted)
            raise (PodFailure if unstarted else Failure)(account)
        if self._has_news():
            for pod in wanted:
                if objects.get("Pod", pod) is None and self._creation_errors(objects, pod):
                    raise PodFailure(self._account(f"Pod {pod} cannot be created.", [pod], objects, reports))
                if is_never_provisioned(self._run.kube, objects.get("Pod", pod), self._began):
                    raise PodFailure(self._account(f"Pod {pod} gets no volume.", [pod], objects, reports))
            self._run.say("still waiting: " + "; ".join(_state(objects, reports, pod) for pod in step.pods))

    def _note_progress(self, step: Wait, reports: Reports) -> None:
        signs = {step.text} | {(pod, reports[pod].state, reports[pod].copied) for pod in step.pods if pod in reports}
        closer = False
        for pod in step.pods:
            lag = _lag(reports, pod)
            closer |= lag < self._least_lag.setdefault(pod, lag)
            self._least_lag[pod] = min(lag, self._least_lag[pod])
        if closer or not signs <= self._seen:
            self._seen |= signs
            self._progressed = time.monotonic()

    def _has_run_out(self) -> bool:
        return time.monotonic() - self._progressed > self._run.timeout

    def _has_news(self) -> bool:
        if due := time.monotonic() - self._spoke > _NEWS_SECONDS:
            self._spoke = time.monotonic()
        return due

    def _creation_errors(self, objects: Objects, pod: str) -> list[str]:
        events = warnings_about(self._run.kube, objects.get("StatefulSet", statefulset_of(pod)), self._began)
        return [event for event in events if re.search("FailedCreate.*(forbidden|is invalid|denied the)", event)]

    def _account(self, headline: str, names: list[str], objects: Objects, reports: Reports) -> str:
        lines = [headline, *(_state(objects, reports, name) for name in names)]
        for name in names[:1]:
            pod = objects.get("Pod", name)
            if lost_node(objects, pod):  # Its logs are out of reach.
                continue
            lines += explain_pod(self._run.kube, pod) if pod else self._creation_errors(objects, name)
            lines += claim_warnings(self._run.kube, pod) or warnings_about(
                self._run.kube, objects.get("PersistentVolumeClaim", claim_name(name))
            )
        return "\n".join([*lines, "Mend the cause and run again. If it only needs longer, raise mongodb_timeout."])


def _lag(reports: Reports, pod: str) -> float:
    primary, report = current_primary(reports), reports.get(pod, Report())
    return reports[primary].applied - report.applied if primary and report.applied else float("inf")


def _stuck_starting(objects: Objects, reports: Reports, pod: str) -> bool:
    """One that lags or syncs did start, and restarting it would only set it back."""
    state = reports.get(pod, Report()).state
    return state is State.SILENT or (state is not State.SYNCING and not pods.is_ready(objects.get("Pod", pod)))


def _state(objects: Objects, reports: Reports, name: str) -> str:
    report, lag = reports.get(name, Report()), _lag(reports, name)
    if report.state is State.SILENT and (trouble := node_trouble(objects, name, current_primary(reports) is not None)):
        return f"{name}: {trouble}"
    facts = [pods.situation(objects.get("Pod", name)), report.detail]
    facts += [f"{lag:.0f} s behind the primary"] if 0 < lag < float("inf") else []
    return f"{name}: {', '.join(filter(None, facts)) or 'not started'}"

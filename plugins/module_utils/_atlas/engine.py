"""The atlas_deployment module: look, take one step, wait for Atlas, look again."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus

from .._base.data import Json, dig
from .._base.errors import Failure, Stale, Transient
from .._base.task import Task
from .._engine.deadlines import Deadline
from .._engine.executor import Bounds, Look
from .._engine.run import Run
from .._kubernetes import writes
from .._kubernetes.client import ApiError, Kube
from .._model import rights
from .._model.kubernetes import meta
from .._model.kubernetes.objects import Objects
from .._model.plan import approval_of, plan_id, require_plan, summary
from .._model.rights import on
from .._model.steps import Apply, Expected, Step, Wait, changes
from . import limits, report
from .access import resolve_login, resolve_site
from .calls import Call
from .client import Atlas
from .model import Deployment, Observed, SecretRef
from .plan import left_to_autoscaling, plan_deployment
from .project import Project
from .secrets import owner_of, plan_secrets
from .spec import parse_deployment

# How long Atlas may take to show a write that it has accepted, and Kubernetes to take one.
_LAG_SECONDS = 60
_TRIES = 3


def atlas_deployment(task: Task) -> None:
    task.result["steps"] = []
    try:
        spec = parse_deployment(task.options)
        if spec.skip:
            task.result |= {"skipped": True, "msg": f"The reconciliation policy of {spec.name} is 'skip'."}
            return
        task.warnings += spec.warnings
        AtlasRun(task, spec).reconcile()
    except Failure as failure:
        task.result["conditions"] = report.failed_conditions(failure)
        raise


class AtlasRun(Run):
    def __init__(self, task: Task, spec: Deployment) -> None:
        super().__init__(
            task, spec.namespace, Bounds(disruption=spec.allow_disruption), min(spec.timeout, _LAG_SECONDS)
        )
        site = resolve_site(task.options, os.environ)
        if site.government:
            limits.check_government(spec, None)
        login = resolve_login(spec, task.options, os.environ, self._read_secret)
        self.spec = spec
        self.project = Project(Atlas(site, login, spec.timeout, self.say), spec, has_flex=not site.government)
        if site.government:
            limits.check_government(spec, self.project.region_restriction)
        self.bounds = replace(self.bounds, owner=owner_of(spec, self.project.id))
        task.result |= {"name": spec.name, "project_id": self.project.id}

    def reconcile(self) -> None:
        spec, look, seen = self.spec, Look(), self.project.observe()
        if seen.cluster is None:
            self.project.confirm_absence()
        steps = plan_deployment(spec, seen)
        self._bind([*steps, *self._rehearse_secrets(seen)], look)
        self.task.result["autoscaled"] = left_to_autoscaling(spec, seen)
        if self.task.result["autoscaled"]:
            self.say(f"leaving what autoscaling chose: {', '.join(self.task.result['autoscaled'])}")
        if seen.paused and spec.paused and not spec.absent and changes(steps):
            self.task.warnings.append(f"{spec.name} resumes for this change. Atlas may not pause it again for an hour.")
        if self.task.check_mode:
            for step in steps:
                self.execute(step, self._call, look)
        else:
            seen, steps = self._take(seen, steps, look)
        self.task.result |= report.describe(spec, seen, steps)
        self.task.result["pending"] = [] if self.task.check_mode else [step.text for step in changes(steps)]
        if self.task.result["pending"]:
            self.task.warnings.append(f"{spec.name}: left for the next run: {'; '.join(self.task.result['pending'])}.")
        if spec.absent and spec.keep and seen.cluster:
            self.say(f"keeping {spec.name} in Atlas: its resource policy is 'keep'")
        self._keep_secrets(seen, steps)

    def report(self, step: Step) -> None:
        super().report(step)
        if self.task.diff_mode and isinstance(step, Call):
            headers = dict.fromkeys(("before_header", "after_header"), f"Atlas deployment {self.spec.name}")
            self.task.result.setdefault("diff", []).append(headers | {"before": step.before, "after": step.after})

    def _call(self, step: Step) -> None:
        if isinstance(step, Call):
            self.project.write(step)
        else:
            advice = "Atlas carries on. Run again to finish, or raise mongodb_atlas_timeout."
            self.wait(lambda: self.project.glance().busy, self.spec.name, lambda: advice, self.spec.timeout)

    def _bind(self, steps: list[Step], look: Look) -> None:
        """Judges the whole plan before its first write."""
        identifier = self.task.result["plan_id"] = plan_id(steps, f"{self.project.id}/{self.spec.name}")
        if self.spec.plan_id:
            require_plan(self.spec.plan_id, identifier, steps)
            # The Secrets follow the addresses, which a change in Atlas may bring or move.
            following = [Expected("", on("Secret", "create patch"))] if changes(steps) else []
            self.bounds = replace(self.bounds, approved=frozenset(approval_of([*steps, *following])))
        self.admit(steps, look)
        if changes(steps):
            self.say(f"plan {identifier}: {summary(steps)}")

    def _take(self, seen: Observed, steps: list[Step], look: Look) -> tuple[Observed, list[Step]]:
        """Returns what is seen at the end, and the steps that are left."""
        tries: Counter[str] = Counter()
        while steps and (self.spec.wait or not isinstance(steps[0], Wait)):
            step, doubt = steps[0], None
            tries[step.identity] += isinstance(step, Call)
            try:
                self.execute(step, self._call, look)
            except Transient as error:
                doubt = error
            seen, steps, look = self._look_after(step, seen, doubt)
            undone = step.identity in (later.identity for later in steps)
            if doubt and not undone and not isinstance(doubt, Stale):
                # The answer was lost, but not the request.
                self.report(step)
            elif undone and tries[step.identity] >= _TRIES:
                raise Failure(f"Gave up after {_TRIES} tries to {step.text}. {doubt or 'Something else undoes it.'}")
        return seen, steps

    def _look_after(self, step: Step, before: Observed, doubt: Transient | None) -> tuple[Observed, list[Step], Look]:
        """Once Atlas shows the step, since a look that lags behind would have it sent twice.

        One whose answer was lost is given as long to show, and only then taken for not done.
        """
        looks, lag = [], Deadline(self.timeout)

        def obstacle() -> str:
            look, seen = Look(), self.project.observe()
            self._require_same_cluster(before, seen)
            looks.append((seen, plan_deployment(self.spec, seen), look))
            if not isinstance(step, Call) or looks[-1][1][:1] != [step] or isinstance(doubt, Stale):
                return ""
            if doubt:
                return "" if lag.expired else "it is not known whether the request arrived"
            return "it accepted the request, but reports the old values"

        self.wait(obstacle, f"Atlas to {step.text}", seconds=2 * self.timeout if doubt else 0)
        return looks[-1]

    def _require_same_cluster(self, before: Observed, seen: Observed) -> None:
        """Or the run would put an empty cluster in the place of a lost one, or delete a newcomer."""
        if before.cluster is None or (seen.cluster is None and self.spec.absent):
            return
        if dig(seen.cluster, "id") != before.cluster.get("id"):
            since = ", and another has taken its name" if seen.cluster else ""
            raise Failure(
                f"{self.spec.name} was deleted during this run{since}. "
                "See the project's activity feed in Atlas before you run again."
            )

    def _read_secret(self, reference: SecretRef) -> Json | None:
        return Kube(self.kube.access, reference.namespace).get("Secret", reference.name)

    def _plan_secrets(self, objects: Objects, seen: Observed) -> list[Step]:
        spec, owner = self.spec, owner_of(self.spec, self.project.id)
        try:
            owned = objects.owned("Secret", owner)
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            # Without the right to list Secrets, only those of the users still listed can be found.
            named = (objects.get("Secret", connection.secret) for connection in spec.connections or ())
            owned = [live for live in named if live and meta.is_owned(live, owner)]
        steps = plan_secrets(spec, self.project.id, dig(seen.cluster, "connectionStrings", default={}), objects, owned)
        creates = any(isinstance(step, Apply) and step.live is None for step in steps)
        return (self.namespace_steps() if creates else []) + steps

    def _rehearse_secrets(self, seen: Observed) -> list[Step]:
        """So that a missing password or right shows now, and not after a cluster has been bought."""
        if self.spec.connections is None:
            return []
        steps = self._plan_secrets(self.look(), seen)
        self.require_rights(rights.for_steps(steps))
        for step in steps:
            if isinstance(step, Apply) and step.live is None and not self.task.check_mode:
                with suppress(Transient):
                    writes.create(self.kube, step.wanted, rehearse=True)
        return steps

    def _keep_secrets(self, seen: Observed, steps: list[Step]) -> None:
        spec = self.spec
        self.task.result["secrets"] = []
        if spec.connections is None:
            return
        # A Secret is written once there is an address to put in it, and removed once the deletion is under way.
        addressed = dig(seen.cluster, "connectionStrings", "standard")
        if (self.task.check_mode and steps) or (not changes(steps) if spec.absent else addressed):
            self.converge(lambda objects: self._plan_secrets(objects, seen))
            self.task.result["secrets"] = [] if spec.absent else [item.secret for item in spec.connections]
        elif spec.connections and not spec.absent:
            self.task.warnings.append(f"{spec.name} has no address yet. Run again to write its connection Secrets.")

"""What comes before a step in a replica set that has external members."""

from __future__ import annotations

import math
import secrets
import time
from contextlib import suppress
from functools import partial

from ...._base.errors import Failure, Refusal, Transient
from ...._engine.cluster_run import ClusterRun
from ...._model.component import Component
from ...._model.member import is_external, resync_advice
from ...._model.reports import Report, Reports, State, current_primary
from ...._model.steps import Restart, Step
from ...._mongodb import inspect, sites
from ...storage.plan.fitness import require_fit
from ..plan.steps import Readdress, Reconfigure, StepDown
from ..plan.view import View, holds_majorities

# From a step until every other site can see what it did, with the age of the look that it rested on.
_TURN_SECONDS = 60
_KNOCK_SECONDS = 10


class Spanning:
    def __init__(self, run: ClusterRun) -> None:
        self._run, self._token = run, secrets.token_hex(8)
        self._knocked: dict[tuple[str, str], float] = {}
        self._turns: set[str] = set()

    def prepare(self, component: Component, reports: Reports, view: View, step: Step) -> None:
        """Raises Transient until the step may be taken."""
        if isinstance(step, Readdress):
            self._require_heard(component, reports, view, [step.pod])
        if not component.spans:
            return
        if isinstance(step, Reconfigure) and (new := [pod for pod in step.configs if pod not in (view.configs or {})]):
            self._require_able(component, reports, view, new)
            self._require_heard(component, reports, view, new)
        disturbs = isinstance(step, Reconfigure | Readdress | StepDown | Restart)
        # Without a majority no turn can be written, and the planner only mends.
        if disturbs and view.primary and holds_majorities(view, view.configs or {}):
            self._take_turn(component, view.primary)

    def finish(self, component: Component, reports: Reports) -> None:
        if component.name in self._turns and (primary := current_primary(reports)):
            with suppress(Failure):  # It expires.
                server = self._run.servers.member(component, primary)
                self._run.aside("end the turn", partial(sites.end_turn, server, self._token))

    def _take_turn(self, component: Component, primary: str) -> None:
        """Only a look that began within the turn is sure to show what another site's last step did."""
        run, ours = self._run, component.hostname(component.groups[0].pods[0])
        site = run.cluster.site.host if run.cluster.site else ours
        seconds = _TURN_SECONDS + max(group.quiesce_period for group in component.groups)
        take = partial(sites.take_turn, run.servers.member(component, primary), site, self._token, seconds)
        self._turns.add(component.name)
        holder, again = run.aside("take the turn", take) or ("", False)
        if not again:
            raise Transient("the turn has only just begun" if holder == site else f"a run on {holder} has the turn")

    def _require_able(self, component: Component, reports: Reports, view: View, new: list[str]) -> None:
        server = partial(self._run.servers.member, component)
        primary, ours = server(view.primary or ""), [pod for pod in new if not is_external(pod)]
        if ours and all(map(is_external, view.configs or {})):
            version = server(ours[0]).run({"buildInfo": 1})["version"]
            require_fit(self._run.cluster, component, inspect.stock(primary), version)
        former = [name for name in new if reports.get(name, Report()).state is State.REMOVED]
        if astray := [name for name in former if not inspect.can_follow(server(name), primary)]:
            advice = f"To refill them, {resync_advice(self._run.cluster.name, astray)}. Then deploy again."
            raise Refusal(
                f"The last write on {', '.join(astray)} is not in the primary's oplog: it was given up by a recovery, "
                "or is too old. Save any of its data that you need. "
                + ("Empty its data folder, and run again." if is_external(astray[0]) else advice)
            )

    def _require_heard(self, component: Component, reports: Reports, view: View, new: list[str]) -> None:
        unheard = []
        for name in (name for name in view.configs or {} if view.member(name).serving):
            member, config = self._run.servers.member(component, name), reports[name].config or {}
            for address in sorted({component.address(one) for one in new if one != name} - sites.connected_to(member)):
                unheard.append(f"{name} cannot connect to {address}")
                # A new config or term ends its dialling, and a primary that takes no writes yet ignores the knock.
                if time.monotonic() - self._knocked.get((name, address), -math.inf) > _KNOCK_SECONDS:
                    self._run.aside("knock", partial(sites.knock, member, config, address))
                    self._knocked[name, address] = time.monotonic()
        if unheard:
            raise Transient(f"{unheard[0]}. It must resolve that name, reach that port, and trust the certificate.")

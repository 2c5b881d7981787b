"""Whether the members' heartbeats are new enough to show what is left of a replica set."""

from __future__ import annotations

from ...._base.data import Json, dig
from ...._base.errors import Transient
from ...._model.component import Component
from ...._model.member import is_external, majority
from ...._model.reports import Report, Reports, current_primary, newest_config, voting_hosts

# How many election timeouts each may take. After that, one replica set must not hold up the recovery of the others.
_TO_STOP, _TO_STEP_DOWN = 2, 4


def listed_as_healthy(component: Component, reports: Reports) -> set[str]:
    return {component.pod_at(peer) for report in reports.values() for peer in report.healthy_peers}


def check_heartbeats(component: Component, reports: Reports, run_age: float) -> None:
    """For about 10 s after a loss, the survivors may list the lost as healthy, and a primary stays primary."""
    witnesses = {pod: report for pod, report in reports.items() if not report.hearsay}
    healthy = listed_as_healthy(component, witnesses)
    waited = run_age / _seconds(newest_config(reports), "electionTimeoutMillis", 10_000)
    # A pod that runs no server has no report, but its server answers for a while after the pod is deleted.
    stopping = {pod for pod in healthy if waited < _TO_STOP and not is_external(pod) and pod not in reports}
    heard = {pod: _lately_heard(component, report, run_age) - stopping for pod, report in witnesses.items()}
    if primary := current_primary(reports):
        if _has_majority(primary, set(map(component.pod_at, voting_hosts(reports[primary]))), heard):
            return
        if waited < _TO_STEP_DOWN:
            raise Transient(f"{primary} is primary, but has not lately been in touch with a majority")
    if stopping:
        raise Transient(f"no pod runs {', '.join(sorted(stopping))}, which the others still list as healthy")
    vouched = {peer for pod in witnesses for peer in heard[pod] & listed_as_healthy(component, {pod: reports[pod]})}
    if overdue := healthy - vouched:
        raise Transient(f"{component.service} awaits a heartbeat of {', '.join(sorted(overdue))}")


def _has_majority(primary: str, voters: set[str], heard: dict[str, set[str]]) -> bool:
    """If the primary could not be asked, the members that hear it stand in for it."""
    views = [heard[primary]] if primary in heard else [peers for peers in heard.values() if primary in peers]
    return len({peer for peers in views for peer in peers} & voters) >= majority(len(voters))


def _lately_heard(component: Component, witness: Report, run_age: float) -> set[str]:
    """The witness is among them. A heartbeat from before the run may be a member's last, and a late one may hang."""
    oldest = min(run_age, _seconds(witness.config, "heartbeatIntervalMillis", 2000) + 1)
    return {component.pod_at(peer) for peer in witness.reachable_peers if witness.heard.get(peer, 0) <= oldest}


def _seconds(config: Json | None, setting: str, default_millis: int) -> float:
    return float(dig(config, "settings", setting, default=default_millis)) / 1000

"""Whether the members' heartbeats are new enough to show what is left of a replica set."""

from __future__ import annotations

from ...._base.data import Json, dig
from ...._base.errors import Transient
from ...._model.component import Component
from ...._model.member import majority
from ...._model.reports import Report, Reports, current_primary, newest_config, voting_hosts

# In election timeouts. What outlasts them is no echo of the loss, and must not hold up other replica sets.
_TO_STOP, _TO_STEP_DOWN = 2, 4


def check_heartbeats(component: Component, reports: Reports, run_age: float) -> None:
    """For about 10 s after a loss, the survivors may list the lost as healthy, and a primary stays primary."""
    witnesses = {pod: report for pod, report in reports.items() if not report.hearsay}
    healthy = {peer for report in witnesses.values() for peer in report.healthy_peers}
    waited = run_age / _seconds(newest_config(reports), "electionTimeoutMillis", 10_000)
    # A server answers for a while after its pod is deleted, even by force.
    stopping = {peer for peer in healthy if waited < _TO_STOP and not _has_place(component, reports, peer)}
    heard = {pod: _lately_heard(report, run_age) - stopping for pod, report in witnesses.items()}
    if primary := current_primary(reports):
        if _has_majority(component, primary, reports[primary], heard):
            return
        if waited < _TO_STEP_DOWN:
            raise Transient(f"{primary} is primary, but has not lately been in touch with a majority")
    if stopping:
        raise Transient(f"{_names(component, stopping)}: no pod runs it, but the others still list it as healthy")
    vouched = {peer for pod, report in witnesses.items() for peer in report.healthy_peers & heard[pod]}
    if overdue := healthy - vouched:
        raise Transient(f"{component.service} awaits a heartbeat of {_names(component, overdue)}")


def _has_majority(component: Component, primary: str, report: Report, heard: dict[str, set[str]]) -> bool:
    """For a primary that is known by hearsay, those who hear it speak."""
    hearing = [pod for pod, peers in heard.items() if primary in map(component.pod_at, peers)]
    listeners = [primary] if primary in heard else hearing
    voters = voting_hosts(report)
    return len({peer for pod in listeners for peer in heard[pod]}.intersection(voters)) >= majority(len(voters))


def _names(component: Component, addresses: set[str]) -> str:
    return ", ".join(sorted(map(component.pod_at, addresses)))


def _has_place(component: Component, reports: Reports, address: str) -> bool:
    """Of our own members, only those whose pod runs a server have a report."""
    return not component.member_at(address) or component.pod_at(address) in reports


def _lately_heard(witness: Report, run_age: float) -> set[str]:
    """With itself. A heartbeat from before the run may be a member's last, and an overdue one may hang."""
    oldest = min(run_age, _seconds(witness.config, "heartbeatIntervalMillis", 2000) + 1)
    return {peer for peer in witness.reachable_peers if witness.heard.get(peer, 0) <= oldest}


def _seconds(config: Json | None, setting: str, default_millis: int) -> float:
    return float(dig(config, "settings", setting, default=default_millis)) / 1000

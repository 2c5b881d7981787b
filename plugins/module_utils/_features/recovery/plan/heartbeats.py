"""Whether the members' heartbeats are new enough to show what is left of a replica set."""

from __future__ import annotations

from ...._base.data import Json, dig
from ...._base.errors import Transient
from ...._model.component import Component
from ...._model.member import majority
from ...._model.reports import Report, Reports, current_primary, newest_config, voting_hosts


def check_heartbeats(component: Component, reports: Reports, run_age: float) -> None:
    """For about 10 s after a loss, the survivors may list the lost as healthy, and a primary stays primary."""
    witnesses = {pod: report for pod, report in reports.items() if not report.hearsay}
    heard = {pod: _lately_heard(report, run_age) for pod, report in witnesses.items()}
    # What outlasts this is no echo of the loss, and must not hold up the recovery of other replica sets.
    is_early = run_age < 2 * _seconds(newest_config(reports), "electionTimeoutMillis", 10_000)
    if is_early:  # A server outlives a pod that was deleted by force, usually by 2 s.
        heard = {pod: {peer for peer in peers if _has_place(component, reports, peer)} for pod, peers in heard.items()}
    if primary := current_primary(reports):
        # The others speak for one that is known by hearsay, or that lives on heartbeats which it only receives.
        listeners = [primary] if is_early and primary in witnesses else list(witnesses)
        in_touch = {peer for pod in listeners for peer in heard[pod]}
        voters = voting_hosts(reports[primary])
        if len(in_touch.intersection(voters)) >= majority(len(voters)):
            return
        if is_early or primary in witnesses:
            raise Transient(f"{primary} is primary, but has not lately heard from a majority")
    healthy = {peer for report in witnesses.values() for peer in report.healthy_peers}
    vouched = {peer for pod, report in witnesses.items() for peer in report.healthy_peers & heard[pod]}
    if overdue := healthy - vouched:
        names = ", ".join(sorted(map(component.pod_at, overdue)))
        raise Transient(f"{component.service} awaits a heartbeat of {names}")


def _has_place(component: Component, reports: Reports, address: str) -> bool:
    """Of our own members, only those whose pod runs a server have a report."""
    return not component.member_at(address) or component.pod_at(address) in reports


def _lately_heard(witness: Report, run_age: float) -> set[str]:
    """With itself. A heartbeat from before the run may be a member's last, and an overdue one may hang."""
    oldest = min(run_age, _seconds(witness.config, "heartbeatIntervalMillis", 2000) + 1)
    return {peer for peer in witness.reachable_peers if witness.heard.get(peer, 0) <= oldest}


def _seconds(config: Json | None, setting: str, default_millis: int) -> float:
    return float(dig(config, "settings", setting, default=default_millis)) / 1000

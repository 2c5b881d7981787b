"""Whether the members' heartbeats are new enough to show what is left of a replica set."""

from __future__ import annotations

from ...._base.data import dig
from ...._base.errors import Transient
from ...._model.component import Component
from ...._model.member import majority
from ...._model.reports import Report, Reports, current_primary, voting_hosts


def check_heartbeats(component: Component, reports: Reports, run_age: float) -> None:
    """For about 10 s after a loss, the survivors may list the lost as healthy, and a primary stays primary."""
    witnesses = {pod: report for pod, report in reports.items() if not report.hearsay}
    heard = {pod: _lately_heard(report, run_age) for pod, report in witnesses.items()}
    healthy = {peer for report in witnesses.values() for peer in report.healthy_peers}
    vouched = {peer for pod, report in witnesses.items() for peer in report.healthy_peers & heard[pod]}
    if overdue := healthy - vouched:
        names = ", ".join(sorted(map(component.pod_at, overdue)))
        raise Transient(f"{component.service} awaits a heartbeat of {names}")
    if (primary := current_primary(reports)) is None:
        return
    # Ours stand in for one that is known by hearsay.
    in_touch = heard[primary] if primary in heard else {peer for peers in heard.values() for peer in peers}
    voters = voting_hosts(reports[primary])
    # One that outlasts this has a majority all the same: heartbeats that it only receives count too.
    may_step_down = run_age < 2 * _seconds(reports[primary], "electionTimeoutMillis", 10_000)
    if may_step_down and len(in_touch.intersection(voters)) < majority(len(voters)):
        raise Transient(f"{primary} is primary, but has not lately heard from a majority")


def _lately_heard(witness: Report, run_age: float) -> set[str]:
    """With itself. A heartbeat from before the run may be a member's last, and an overdue one may hang."""
    oldest = min(run_age, _seconds(witness, "heartbeatIntervalMillis", 2000) + 1)
    return {peer for peer in witness.reachable_peers if witness.heard.get(peer, 0) <= oldest}


def _seconds(report: Report, setting: str, default_millis: int) -> float:
    return float(dig(report.config, "settings", setting, default=default_millis)) / 1000

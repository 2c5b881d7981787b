"""Finds the members of a replica set that are not our pods, and has them report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .._base.threads import side_by_side
from .._model.component import Component
from .._model.reports import Peer, Report, Reports, State, hosts_in, newest_config


def ask_external(component: Component, ours: Reports, ask: Callable[[str], Report], thorough: bool = False) -> Reports:
    """By address. Each answer may name more of them."""
    # To dial one that no member of ours hears would only cost a timeout.
    found = {address: report for address, report in hearsay(component, ours).items() if report.state is State.SILENT}
    due = [one.address for one in component.external if not one.site and (thorough or not one.absent)]
    due += hosts_in(newest_config(ours))
    if not any(report.serving for report in ours.values()):
        due += component.seeds_elsewhere
    while due := [one for one in dict.fromkeys(due) if one not in found and _may_be_asked(component, one)]:
        answers = dict(zip(due, side_by_side(ask, due), strict=True))
        of_the_set = [report for report in answers.values() if _set_name(report) == component.set_name]
        due = [address for report in of_the_set for address in hosts_in(report.config)]
        found |= {address: _judged(component, address, report) for address, report in answers.items()}
    return found


def hearsay(component: Component, ours: Reports) -> Reports:
    """What our members' heartbeats say of the others."""
    found: Reports = {}
    for witness in sorted(ours.values(), key=lambda report: report.term, reverse=True):
        for address, peer in witness.peers.items():
            if _may_be_asked(component, address) and found.get(address, Report()).state is State.SILENT:
                heard = _as_heard(peer)
                found[address] = heard if peer.state is State.SILENT else _vouched(heard, witness)
    return found


def heard_of(address: str, ours: Reports) -> Report | None:
    """One of our own members, which cannot be asked."""
    peers = ((witness.peers[address], witness) for witness in ours.values() if address in witness.peers)
    heard = (_vouched(_as_heard(peer), witness) for peer, witness in peers if peer.state is not State.SILENT)
    return next(heard, None)


def _as_heard(peer: Peer) -> Report:
    return Report(peer.state, peer.detail, applied=peer.applied, uptime=float("inf"), hearsay=True)


def _vouched(report: Report, witness: Report) -> Report:
    """It is supposed to see the set as the witness does."""
    return replace(
        report,
        config=witness.config,
        term=witness.term,
        source=witness.address,
        healthy_peers=witness.healthy_peers,
        reachable_peers=witness.reachable_peers,
    )


def _may_be_asked(component: Component, address: str) -> bool:
    return component.knows(address) and not component.member_at(address)


def _set_name(report: Report) -> str:
    return str(report.config["_id"]) if report.config else ""


def _judged(component: Component, address: str, report: Report) -> Report:
    if _set_name(report) not in ("", component.set_name):
        return Report(detail=f"it is a member of the replica set {_set_name(report)}, not of {component.set_name}")
    if report.address not in ("", address):
        return Report(detail=f"the replica set knows it as {report.address}", address=report.address)
    return report

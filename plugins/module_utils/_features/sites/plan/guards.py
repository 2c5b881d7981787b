"""What keeps one site from harming the others."""

from __future__ import annotations

from ...._base.data import dig
from ...._base.errors import Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.member import majority
from ...._model.record import Record
from ...._model.reports import Report, Reports, current_primary, hosts_in, newest_config
from ...._model.steps import Step
from ...members.spec.votes import declared_configs


def plan_witnesses(cluster: Cluster, record: Record, reports: dict[str, Reports]) -> list[Step]:
    wanted = {one.name: _witnesses(one, record, reports[one.name]) for one in cluster.replsets if cluster.sites}
    return record.note("record whom a member must hear before it starts", witnesses=wanted)


def _witnesses(component: Component, record: Record, reports: Reports) -> tuple[str, ...]:
    """For a site that could elect a primary alone. Its own members come first, since they answer soonest."""
    others = [one.address for one in component.external if one.site and not one.absent]
    everyone = declared_configs(component) or list(component.configs.values())
    if not others or sum(one.votes for one in component.configs.values()) < majority(sum(c.votes for c in everyone)):
        # Members that are in touch with no primary may still have a config in which they are the majority.
        return record.witnesses.get(component.name, ()) if others and not current_primary(reports) else ()
    ours = [component.address(pod) for pod, config in component.configs.items() if not config.arbiter]
    # A lone member would wait for a site that is waiting for it.
    has_company = len(ours) > 1 or component.name in record.witnesses or {*others} & {*hosts_in(newest_config(reports))}
    return (*ours, *others) if has_company else ()


def require_spared(cluster: Cluster, reports: dict[str, Reports]) -> None:
    """Before all our members stop."""
    paused = {site.host for site in cluster.other_sites if site.paused}
    for component in () if cluster.allow_unsafe else cluster.replsets:
        stopping = {one.address for one in component.external if one.site in paused}
        found = {name: report for name, report in reports[component.name].items() if name not in stopping}
        voters = [one for one in dig(newest_config(found), "members", default=[]) if one["votes"]]
        theirs = [one for one in voters if not component.member_at(one["host"])]
        left = [one for one in theirs if found.get(one["host"], Report()).serving]
        enough = len(left) >= majority(len(voters)) and any(one["priority"] for one in left)
        serving = [host for host in hosts_in(newest_config(found)) if found.get(host, Report()).serving]
        if serving and len(theirs) < len(voters) and not enough:
            raise Refusal(
                f"Without the members of {component.service}, {', '.join(serving)} could take no writes. "
                "Move the votes first, or set mongodb_allow_unsafe."
            )


def spanning_warnings(cluster: Cluster) -> list[str]:
    electable = [
        one.address
        for one in cluster.home.external
        if not one.absent and one.settings.get("priority", 1) and one.settings.get("votes", 1)
    ]
    if cluster.backup and cluster.backup.engine.has_agents and (electable or cluster.join):
        return ["PBM takes no backup while the primary is an external member, which has no agent."]
    return []

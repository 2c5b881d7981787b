"""`mongodb_join` and `mongodb_sites`."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._model.cluster import Cluster
from ..._model.component import Component
from ..._model.member import External
from ..._model.sites import Join, Site
from ..members.spec.external import address

PATH = "mongodb_sites"

_key_ref = values.options({"name": values.dns_name, "key": values.text}, ["name", "key"])
join_options = values.options(
    {"seeds": values.words(address), "keyfile_secret_ref": _key_ref}, ["seeds", "keyfile_secret_ref"]
)
_site = values.options({"host": values.scalar_text, "state": values.choice("present", "absent")}, ["host"])


@values.accepts(either=(_site, values.scalar_text))
def _entry(value: Any, path: str) -> Any:
    return {"state": "present"} | _site(value if isinstance(value, dict) else {"host": value}, path)


site_options = values.words(_entry)


def with_join(cluster: Cluster, options: Json) -> Cluster:
    if not options["seeds"]:
        raise InputError("mongodb_join.seeds", "list at least one member of the replica set.")
    reference = options["keyfile_secret_ref"]
    join = Join(tuple(options["seeds"]), reference["name"], reference["key"])
    components = [
        replace(one, join_seeds=join.seeds, admits_others=True) if one.is_replset else one for one in cluster.components
    ]
    return replace(cluster, join=join, components=tuple(components))


def with_sites(cluster: Cluster, listed: list[Json], here: str, others: dict[str, tuple[Cluster, Json]]) -> Cluster:
    """`others` has each other site's spec, and how to reach its Kubernetes."""
    values.unique((entry["host"] for entry in listed), PATH)
    if here not in (entry["host"] for entry in listed):
        raise InputError(PATH, f"it does not list {here}, which has this variable. List every site.")
    if all(entry["state"] == "absent" for entry in listed):
        raise InputError(PATH, "every site is absent. To remove the cluster, run the destroy playbook.")
    specs, sites = others | {here: (cluster, Json())}, []
    for entry in listed:
        (spec, connection), absent = specs[host := entry["host"]], entry["state"] == "absent"
        sites.append(Site(host, spec.name, spec.namespace, host == here, absent, spec.paused, connection))
        if not (absent or host == here):
            _require_alike(cluster, spec, host)
    components = [
        replace(one, external=_merged(one, [(site, specs[site.host][0]) for site in sites if not site.is_ours]))
        if one.is_replset
        else one
        for one in cluster.components
    ]
    return replace(cluster, sites=tuple(sites), components=tuple(components))


def _require_alike(ours: Cluster, theirs: Cluster, host: str) -> None:
    def facts(cluster: Cluster) -> dict[str, object]:
        return {
            "replica sets": ", ".join(sorted(f"{one.name} as {one.set_name}" for one in cluster.replsets)),
            "mongodb_tls.mode": cluster.tls.mode,
            "certificates": "your own" if cluster.tls.secret_name else "generated",
        }

    for what, value in facts(ours).items():
        if (other := facts(theirs)[what]) != value:
            raise InputError(PATH, f"the sites must have the same {what}. Here: {value}. In {host}: {other}.")


def _merged(component: Component, others: list[tuple[Site, Cluster]]) -> tuple[External, ...]:
    found: dict[str, External] = {}
    for site, spec in others:
        for theirs in (one for one in spec.replsets if one.name == component.name):
            found |= {one.address: replace(one, site=site.host) for one in theirs.external if not site.absent}
            for pod, config in theirs.configs.items():
                if component.member_at(at := theirs.address(pod)) or at in found:
                    raise InputError(
                        PATH,
                        f"two sites have a member at {at}. Give each site its own mongodb_namespace or "
                        "mongodb_cluster_domain, or advertise another host with expose.",
                    )
                if component.external_at(at):
                    raise InputError(f"{component.groups[0].path}.external", f"{at} is for {site.host} to set.")
                found[at] = External(at, asdict(config), site.absent, site.host, pod)
    return tuple((found | {one.address: one for one in component.external}).values())


def check_spanning(cluster: Cluster) -> None:
    for component in (one for one in cluster.replsets if one.spans):
        path = component.groups[0].path
        for one in component.external:
            if component.member_at(one.address):
                raise InputError(f"{path}.external", f"{one.address} is one of the cluster's own pods.")
        if component.horizons:
            raise InputError(f"{path}.expose.host", "beside external members, it needs advertise: true.")
    if cluster.join and cluster.sites:
        raise InputError("mongodb_join", "sites join each other by themselves. Leave this or mongodb_sites out.")
    if (cluster.join or cluster.sites) and cluster.uses_x509:
        raise InputError("mongodb_tls.member_auth", "members join a set, or another site, only with the keyfile.")
    if cluster.spans and cluster.network_policy is not None and not cluster.network_policy.get("members"):
        raise InputError("mongodb_network_policy.members", "list where the external members are, to let them in.")

"""From the inventory's variables to a validated Cluster."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._base import bounds, values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._features.accounts.spec import build_roles, build_users, role_options, user_options
from ..._features.backups.spec.backup import backup_options, build_backup
from ..._features.encryption.spec import build_encryption, encryption_options
from ..._features.members.spec.configuration import port
from ..._features.members.spec.external import build_external, external_options
from ..._features.members.spec.group import build_group, group_fields, member_defaults
from ..._features.monitoring.spec import monitoring_options
from ..._features.network_policy.spec import network_policy_options
from ..._features.revisions.spec import addon_options
from ..._features.sharding.spec import balancer_options, build_balancer
from ..._features.sites.spec import check_spanning, join_options, site_options, with_join, with_sites
from ..._features.tls.spec import build_tls, tls_options
from ..._features.windows.spec import window_options
from ..._model.cluster import Cluster, Existing
from ..._model.component import SUBGROUPS, Component, Kind, Part
from ..._model.layout import DEFAULT_LAYOUT, Layout
from ..._model.spec import CONFIG_REPLSET, DEFAULT_NAMESPACE, DISRUPTIONS, MOST_LAG_SECONDS, Limits, Monitoring
from . import checks
from .addons import build_addons
from .variables import OTHER_SITES, PERCONA_VARIABLES, PREFIX

# Any empty or false value leaves these off.
_FEATURES = (
    "backup",
    "users",
    "roles",
    "paused",
    "monitoring",
    "addons",
    "encryption",
    "network_policy",
    "join",
    "sites",
    "maintenance_window",
)


_majority, _members = values.choice("majority"), values.integer(1, 50)


@values.accepts(either=(_majority, _members))
def _w(value: Any, path: str) -> Any:
    return (_members if str(value).strip().isdigit() else _majority)(value, path)


_concern = values.options({"w": _w, "j": values.boolean, "wtimeout": values.integer(0, 2**31 - 1)}, required=["w"])


@values.accepts(either=(_concern, _w))
def _write_concern(value: Any, path: str) -> Json:
    return {"wtimeout": 0, **_concern(value if isinstance(value, dict) else {"w": value}, path)}


@values.accepts(types=["string", "number"])
def _series(value: Any, path: str) -> Any:
    return values.matching(r"[0-9]+\.[0-9]+", 5, "characters, as in '8.0'")(str(value), path)


_subgroups = {str(kind): values.options(group_fields(kind)) for kind in SUBGROUPS}
_whole_set = {
    "set_name": values.matching(r"[-\w.]+", 63, "letters, digits, hyphens, dots and underscores"),
    "external": external_options,
}
_replset = values.options(
    {
        "name": values.dns_label,
        **_whole_set,
        "state": values.choice("present", "absent"),
        **group_fields(Kind.DATA),
        **_subgroups,
    },
    required=["name"],
)
_no_arbiter = {"arbiter": values.refused("MongoDB allows no arbiter among config servers.")}
FIELDS: dict[str, values.Parser] = {
    "name": values.service_name,
    "namespace": values.dns_label,
    "image": values.image,
    "image_pull_secrets": values.words(values.reference),
    "replsets": values.list_of(_replset),
    "config_server": values.options(group_fields(Kind.DATA) | _subgroups | _no_arbiter | _whole_set),
    "mongos": values.options(group_fields(Kind.MONGOS)),
    "member_defaults": member_defaults,
    "tls": tls_options,
    "users": values.list_of(user_options),
    "roles": values.list_of(role_options),
    "paused": values.boolean,
    "deletion_protection": values.boolean,
    "backup": backup_options,
    "monitoring": monitoring_options,
    "addons": values.list_of(addon_options),
    "encryption": encryption_options,
    "network_policy": network_policy_options,
    "balancer": balancer_options,
    "join": join_options,
    "sites": site_options,
    "adopt_from": values.text,
    "labels": values.user_labels,
    "cluster_domain": values.dns_name,
    "default_write_concern": _write_concern,
    "feature_compatibility_version": _series,
    "allow_unsafe": values.boolean,
    "timeout": values.integer(1, 7 * 86400),
    "max_replication_lag": values.integer(0, 3600),
    "maintenance_window": window_options,
    "only": values.words(values.choice(*Part)),
    "plan_id": values.plan_ids,
    "allow_disruption": values.choice(*DISRUPTIONS),
    "confirm": values.words(values.scalar_text),
}


def parse_cluster(variables: Json, layout: Layout = DEFAULT_LAYOUT) -> Cluster:
    """`variables` are the inventory's, without their prefix."""
    given = _parse_variables({key: value for key, value in variables.items() if key != OTHER_SITES})
    cluster = _built(given, layout)
    if "join" in given:
        cluster = with_join(cluster, given["join"])
    if "sites" in given:
        cluster = _with_sites(cluster, given["sites"], variables.get(OTHER_SITES))
    cluster = replace(cluster, addons=build_addons(cluster, given.get("addons", [])))
    checks.check(cluster)
    check_spanning(cluster)
    if "balancer" in given:
        cluster = replace(cluster, balancer=build_balancer(cluster, given["balancer"]))
    if (encryption := given.get("encryption")) is not None:
        cluster = replace(cluster, encryption=build_encryption(cluster, encryption))
    backup = given.get("backup") if cluster.leads else None
    return replace(cluster, backup=None if backup is None else build_backup(cluster, backup))


def _with_sites(cluster: Cluster, listed: list[Json], handed: Json | None) -> Cluster:
    if handed is None:
        raise InputError("mongodb_sites", "a task's spec cannot hold it. Set it as a variable of the hosts.")
    others = {}
    for host, theirs in handed["hosts"].items():
        try:
            given = _parse_variables(theirs["variables"])
            others[host] = (_built(given, DEFAULT_LAYOUT), theirs["connection"])
        except InputError as error:
            raise InputError("mongodb_sites", f"in the site {host}, {error}") from error
        if given.get("sites") != listed:
            fault = "differs" if "sites" in given else "is not set"
            raise InputError("mongodb_sites", f"it {fault} in {host}. Set it once, for a group of all the sites.")
    if cluster.layout.source:
        raise InputError("mongodb_sites", "an adopted cluster has other names. Join it with mongodb_join instead.")
    return with_sites(cluster, listed, handed["here"], others)


def _built(given: Json, layout: Layout) -> Cluster:
    name, namespace = given["name"], given.get("namespace", DEFAULT_NAMESPACE)
    domain, monitoring = given.get("cluster_domain", "cluster.local"), given.get("monitoring")
    return Cluster(
        name=name,
        namespace=namespace,
        cluster_domain=domain,
        adopt_from=given.get("adopt_from", "").strip(),
        given_image=given.get("image"),
        existing=Existing(layout),
        image_pull_secrets=tuple(given.get("image_pull_secrets", ())),
        labels=given.get("labels", {}),
        tls=build_tls(name, given.get("tls", {})),
        components=tuple(
            _component(name, layout, (namespace, domain), part, path, given.get("member_defaults", {}), options)
            for part, path, options in _listed(given)
        ),
        default_write_concern=given.get("default_write_concern"),
        feature_compatibility_version=given.get("feature_compatibility_version"),
        allow_unsafe=given.get("allow_unsafe", False),
        users=build_users(name, given.get("users", [])),
        roles=build_roles(given.get("roles", [])),
        paused=given.get("paused", False),
        deletion_protection=given.get("deletion_protection", True),
        monitoring=None if monitoring is None else Monitoring(monitoring.get("image"), monitoring),
        network_policy=given.get("network_policy"),
        limits=Limits(
            only=frozenset(map(Part, given.get("only") or Part)),
            plan_id=given.get("plan_id", "").strip() or None,
            allow_disruption=given.get("allow_disruption", "election"),
            timeout=given.get("timeout", 300),
            confirm=tuple(given.get("confirm", ())),
            windows=given.get("maintenance_window", ()),
            lag=given.get("max_replication_lag", MOST_LAG_SECONDS),
        ),
    )


def _parse_variables(variables: Json) -> Json:
    given = {}
    for key, value in variables.items():
        bounds.check(value, PREFIX + key)
        if key in PERCONA_VARIABLES:
            if values.is_on(value):
                raise InputError(PREFIX + key, "a task's spec cannot hold it. Set it as a variable of the host.")
        elif key not in FIELDS:
            raise InputError(PREFIX + key, f"unknown variable. {values.suggestion(key, FIELDS)}")
        elif key in _FEATURES and not values.is_on(value):
            continue
        elif value not in (None, ""):  # An unanswered survey question arrives as empty text.
            given[key] = FIELDS[key](value, PREFIX + key)
    if "name" not in given:
        raise InputError("mongodb_name", "the cluster needs a name.")
    return given


def _listed(given: Json) -> list[tuple[Part, str, Json]]:
    """Every component's options, in the order in which components are brought up."""
    replsets = given.get("replsets", [{"name": "rs0"}])
    if all(replset.get("state") == "absent" for replset in replsets):
        raise InputError("mongodb_replsets", "a cluster needs at least one replset that is not absent.")
    if len(replsets) > bounds.MOST_SHARDS:
        raise InputError("mongodb_replsets", f"{len(replsets)} replsets, and {bounds.MOST_SHARDS} is the most.")
    listed = [(Part.REPLSETS, f"mongodb_replsets[{index}]", item) for index, item in enumerate(replsets)]
    if len(replsets) == 1 and "config_server" not in given and "mongos" not in given:
        return listed
    return [
        (Part.CONFIG_SERVER, "mongodb_config_server", given.get("config_server", {}) | {"name": CONFIG_REPLSET}),
        *listed,
        (Part.MONGOS, "mongodb_mongos", given.get("mongos", {}) | {"name": "mongos"}),
    ]


def _component(
    cluster: str, layout: Layout, place: tuple[str, str], part: Part, path: str, defaults: Json, options: Json
) -> Component:
    service = layout.service_name(cluster, options["name"])
    main = build_group(Kind.MONGOS if part is Part.MONGOS else Kind.DATA, service, layout, path, defaults, {}, options)
    others = [
        build_group(kind, service, layout, f"{path}.{kind}", defaults, options, options[kind])
        for kind in SUBGROUPS
        if kind in options
    ]
    return Component(
        name=options["name"],
        part=part,
        service=service,
        domain=layout.domain(service, *place),
        port=port(main.configuration),
        groups=(main, *(group for group in others if group.size)),
        absent=options.get("state") == "absent",
        layout=layout,
        given_set_name=options.get("set_name", ""),
        external=build_external(options.get("external", []), f"{path}.external"),
    )

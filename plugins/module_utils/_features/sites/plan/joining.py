"""Plans what `mongodb_join` needs before our members start: a look at the set, and its key."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ...._base.data import name_of
from ...._base.errors import InputError, Refusal
from ...._model.cluster import Cluster
from ...._model.component import Component
from ...._model.kubernetes.objects import Objects, ensure, foresee, require_secret
from ...._model.kubernetes.secrets import keys_in, keys_of, secret, secret_value
from ...._model.record import Record, plan_record, read_record
from ...._model.reports import Reports, State, current_primary, hosts_in, newest_config
from ...._model.rights import EXEC, on
from ...._model.sites import Join
from ...._model.steps import Step, Write
from ..manifests import scout_job

KEY_PATH = "mongodb_join.keyfile_secret_ref"
# The set has users of its own, and one of them may well be called admin.
_USER_PREFIX = "operatorless-"


@dataclass(frozen=True)
class Scout(Step):
    job: str
    rights = (*EXEC, *on("Job", "get"), *on("Pod/log", "get"))

    @property
    def writes(self) -> list[Write]:
        return on("Job", "create delete", self.job)


@dataclass(frozen=True)
class Sighting:
    set_id: str
    members: tuple[str, ...]


def as_joined(cluster: Cluster, record: Record) -> Cluster:
    if not cluster.join:
        return cluster
    if record.set_ids and not record.seeds:
        raise InputError(
            "mongodb_join",
            f"cluster {cluster.name} has a replica set of its own, and so cannot join another. Join under a new name.",
        )
    components = tuple(
        replace(one, join_seeds=record.seeds.get(one.name, one.join_seeds)) for one in cluster.components
    )
    layout = cluster.layout if record.format else replace(cluster.layout, user_prefix=_USER_PREFIX)
    return replace(cluster, components=components).having(layout=layout)


def unjoined(objects: Objects, cluster: Cluster) -> list[Component]:
    record = read_record(objects, cluster)
    return [component for component in cluster.replsets if not record.set_id(component)]


def given_keyfile(objects: Objects, join: Join) -> str:
    text = secret_value(require_secret(objects, join.keyfile_secret, (join.keyfile_key,), KEY_PATH), join.keyfile_key)
    if not all(re.fullmatch(r"[A-Za-z0-9+/=]{6,1024}", key) for key in keys_in(text)):
        raise InputError(
            KEY_PATH,
            f"{join.keyfile_key} in Secret {join.keyfile_secret} is no keyfile, which has 6 to 1024 characters of "
            "base64. Fill it from the file that security.keyFile names on a member.",
        )
    return text


def trust_secret(objects: Objects, cluster: Cluster) -> str:
    """The Secret with the CA of the set's members. Empty if they use no TLS among themselves."""
    if not cluster.tls.between_members:
        return ""
    name = cluster.tls.secret_name or cluster.ca_secret
    if not secret_value(objects.get("Secret", name), "ca.crt"):
        raise InputError(
            "mongodb_tls",
            "the members of the set would trust no CA that is generated now. Set secret_name to a Secret with a "
            "certificate from their CA, or, if they use no TLS, set mode: disabled.",
        )
    return name


def plan_scout(objects: Objects, cluster: Cluster, join: Join) -> list[Step]:
    if not unjoined(objects, cluster):
        return []
    given_keyfile(objects, join)
    trust_secret(objects, cluster)
    text = f"check the key, names, version, size and oplog at {', '.join(join.seeds)}, from a pod"
    return [Scout(text, name_of(scout_job(cluster)))]


def sight(component: Component, reports: Reports) -> Sighting:
    """Every member must answer, because ours will have to reach each of them."""
    config = newest_config(reports)
    members = hosts_in(config) or [report.address for report in reports.values() if report.address]
    if not members:
        answers = "; ".join(f"{address}: {report.detail}" for address, report in reports.items())
        raise InputError("mongodb_join", f"no seed answers as a member of {component.set_name}. {answers}")
    for address in members:
        if (report := reports.get(address)) and report.state is State.SILENT:
            raise Refusal(
                f"{component.set_name} has the member {address}, but {report.detail}. Pods must reach every member "
                "by the name that it has in the replica set config. host_aliases can give them such names."
            )
    if not (primary := current_primary(reports)):
        raise Refusal(f"{component.set_name} has no primary, so no member can join it. Mend it first.")
    return Sighting(reports[primary].set_id, tuple(members))


def plan_joined(objects: Objects, cluster: Cluster, join: Join, seen: dict[str, Sighting]) -> list[Step]:
    """The record fixes the set's name and the TLS mode for good, so it comes after the scout."""
    if not unjoined(objects, cluster):
        _require_same_key(objects, cluster, join)
        return []
    steps = plan_record(objects, cluster)
    keyfile = {cluster.layout.keyfile_key: given_keyfile(objects, join)}
    steps += ensure(objects, cluster.name, secret(cluster, cluster.keyfile_secret, keyfile))
    record = read_record(foresee(objects, steps), cluster)
    return steps + record.note(
        "record which replica set is joined",
        set_ids=record.set_ids | {name: one.set_id for name, one in seen.items()},
        seeds=record.seeds | {name: one.members for name, one in seen.items()},
    )


def _require_same_key(objects: Objects, cluster: Cluster, join: Join) -> None:
    given = secret_value(objects.get("Secret", join.keyfile_secret), join.keyfile_key)
    ours = objects.get("Secret", cluster.keyfile_secret)
    if given and ours and keys_in(given) != keys_of(cluster, ours):
        raise InputError(
            KEY_PATH,
            f"it is not the key that the members joined with, which is in Secret {cluster.keyfile_secret}. "
            "The key cannot change while the set has external members.",
        )

"""Plans what one site takes from another: the key, the CA, the passwords, and the IDs of the replica sets."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from ...._base.data import Json, dig
from ...._base.errors import InputError, Refusal
from ...._model.cluster import Cluster, Existing
from ...._model.kubernetes.objects import Objects, ensure, foresee
from ...._model.kubernetes.secrets import secret, secret_value
from ...._model.record import Record, plan_record, read_record
from ...._model.rights import on
from ...._model.sites import Holdings, Site
from ...._model.spec import MANAGER_USER, User
from ...._model.steps import Step, Wait, Write
from ...accounts.plan.builtin import standing_users
from ...accounts.plan.connections import alternate, holds_ca
from ...accounts.plan.passwords import given_password, listed_users, plan_account_removal, write_connection
from ...monitoring.plan.exporters import noting_exporters
from ...tls.plan.certificates import TLS_TYPE, Material
from ..spec import PATH
from .joining import unjoined


@dataclass(frozen=True)
class AwaitSite(Wait):
    """What it will bring cannot be planned before it is there."""

    @property
    def allows(self) -> list[Write]:
        return on("Secret", "create patch")


def sources(objects: Objects, cluster: Cluster) -> list[Site]:
    """The sites to read. The first initiates a set only if no other has it."""
    if not cluster.leads:
        return cluster.other_sites[:1]
    if not read_record(objects, cluster).set_ids:
        return [site for site in cluster.sites if not site.is_ours]
    return cluster.other_sites  # One may have been the first since, and have newer passwords.


def holdings_of(objects: Objects, cluster: Cluster, site: Site) -> Holdings:
    """`objects` are that site's."""
    theirs = replace(cluster, name=site.name, namespace=site.namespace, existing=Existing())
    record = read_record(objects, theirs)
    if record.layout.source:
        raise InputError(PATH, f"{site.host} was adopted, and has other names. Join it with mongodb_join instead.")
    logins = {}
    for ours, user in zip(_shared_users(cluster), _shared_users(theirs), strict=True):
        listed = user in listed_users(theirs)
        if (name := record.secret_of(user) if listed else user.secret) and (live := objects.get("Secret", name)):
            logins[ours.secret] = (secret_value(live, "username"), secret_value(live, "password"))
    ca = objects.get("Secret", theirs.ca_secret) if holds_ca(cluster) else None
    return Holdings(
        site.host,
        set_ids=record.set_ids,
        follows=record.follows,
        term=record.site_term,
        user_prefix=record.layout.user_prefix,
        keyfile=secret_value(objects.get("Secret", theirs.keyfile_secret), theirs.layout.keyfile_key),
        ca=Material.of(ca).values if ca else {},
        logins=logins,
        roles=frozenset(role.key for role in cluster.roles if record.owns(role)),
        locked=dig(objects.get("Lease", theirs.lock), "spec", "renewTime", default=""),
    )


def _shared_users(cluster: Cluster) -> list[User]:
    manager = [User(MANAGER_USER, secret=cluster.manager_secret)] if cluster.sharded else []
    return [*standing_users(cluster), *manager, *(user for user in listed_users(cluster) if not user.absent)]


def _is_current(record: Record, held: Holdings) -> bool:
    """Whether that site was the last to be the first, or this one has nothing yet."""
    return not record.set_ids or (not held.follows and held.term >= record.site_term)


def essentials_lacking(objects: Objects, cluster: Cluster, held: Holdings) -> str:
    """What no member of ours can start without."""
    missing = [one.name for one in unjoined(objects, cluster) if one.name not in held.set_ids]
    return f"{held.site} has not been deployed with {', '.join(missing)}" if missing and not cluster.leads else ""


def passwords_lacking(objects: Objects, cluster: Cluster, held: Holdings) -> str:
    def is_there(user: User) -> bool:
        return user.secret in held.logins and given_password(objects, user) in ("", held.logins[user.secret][1])

    if not (cluster.leads or _is_current(read_record(objects, cluster), held)):
        return f"{held.site} has not been deployed as the first site"
    missing = [] if cluster.leads else [user.name for user in _shared_users(cluster) if not is_there(user)]
    return f"{held.site} has not set the password of {', '.join(missing)}" if missing else ""


def with_prefix(objects: Objects, cluster: Cluster, held: Holdings) -> Cluster:
    if read_record(objects, cluster).set_ids:
        return cluster
    return cluster.having(layout=replace(cluster.layout, user_prefix=held.user_prefix))


def require_read(objects: Objects, cluster: Cluster, held: Holdings) -> list[str]:
    """A warning, where the run can do without."""
    if held.site not in (site.host for site in cluster.other_sites) and (held.set_ids or held.problem):
        raise Refusal(
            f"This site has never joined, and the site {held.site}, which {'may have' if held.problem else 'has'} the "
            "data, is absent. List it as present. To begin with an empty cluster, take it out of mongodb_sites."
        )
    if not held.problem:
        return []
    if unjoined(objects, cluster):
        raise Refusal(f"The site {held.site} cannot be read, and it may hold the replica set. {held.problem}")
    return [f"The site {held.site} cannot be read, so passwords may be out of date here. {held.problem}"]


def plan_sharing(objects: Objects, cluster: Cluster, held: Holdings, now: datetime) -> list[Step]:
    """The IDs come last, since they say that the rest has been done."""
    record = read_record(objects, cluster)
    for name, set_id in held.set_ids.items():
        if record.set_ids.get(name, set_id) != set_id:
            raise InputError(PATH, f"{name} is one replica set here and another in {held.site}. Two cannot be merged.")
    if held.problem or not held.set_ids or essentials_lacking(objects, cluster, held):
        return []
    steps = [] if record.set_ids else plan_record(objects, cluster)
    known = {one.name: held.set_ids[one.name] for one in cluster.replsets if one.name in held.set_ids}
    facts: Json = {"set_ids": record.set_ids | known}
    if _is_current(record, held):
        steps += _plan_trust(objects, cluster, held)
        steps += _plan_logins(foresee(objects, steps), cluster, held, now)
        facts |= {"follows": not cluster.leads, "site_term": held.term + cluster.leads}
    return steps + read_record(foresee(objects, steps), cluster).note(f"record what {held.site} has shared", **facts)


def plan_succession(objects: Objects, cluster: Cluster) -> list[Step]:
    """For when the former first site cannot be read."""
    record = read_record(objects, cluster)
    due = record.follows and cluster.leads
    return (
        record.note("record that this site is the first", follows=False, site_term=record.site_term + 1) if due else []
    )


def _plan_trust(objects: Objects, cluster: Cluster, held: Holdings) -> list[Step]:
    shared = [(cluster.keyfile_secret, {cluster.layout.keyfile_key: held.keyfile}, "Opaque")]
    shared += [(cluster.ca_secret, held.ca, TLS_TYPE)] if holds_ca(cluster) else []
    steps: list[Step] = []
    for name, content, kind in shared:
        live, whole = objects.get("Secret", name), content and all(content.values())
        if live is None and not whole:
            raise Refusal(f"Secret {name} is missing, and {held.site} has lost its own. Restore either.")
        if live is None:
            steps += ensure(objects, cluster.name, secret(cluster, name, content, kind))
        elif whole and any(secret_value(live, key) != value for key, value in content.items()):
            raise Refusal(f"Secret {name} differs from that of {held.site}. Restore the one that was replaced.")
    return steps


def _plan_logins(objects: Objects, cluster: Cluster, held: Holdings, now: datetime) -> list[Step]:
    """They are recorded as ours, for the day when this site is the first."""
    record, steps = read_record(objects, cluster), list[Step]()
    for user in (user for user in _shared_users(cluster) if user.secret in held.logins):
        name, password = held.logins[user.secret]
        login, live = alternate(user) if name == alternate(user).name else user, objects.get("Secret", user.secret)
        if live is None or (secret_value(live, "username"), secret_value(live, "password")) != (name, password):
            steps += write_connection(objects, cluster, login, password, now)
        if user in listed_users(cluster):
            steps += record.own(user) + (record.own(login) if login != user else [])
    steps += [step for role in cluster.roles if role.key in held.roles and not role.absent for step in record.own(role)]
    for account in (*cluster.users, *cluster.roles):
        steps += plan_account_removal(objects, cluster, account) if account.absent and record.owns(account) else []
    return noting_exporters(objects, cluster, steps)

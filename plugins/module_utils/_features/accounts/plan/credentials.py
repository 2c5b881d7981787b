"""Plans a cluster's Secrets. What opens the data is generated only where there is none, or when that is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ...._base.data import Json, dig, name_of
from ...._base.errors import Refusal
from ...._base.generated import new_password
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import claims_of
from ...._model.kubernetes.compare import differences
from ...._model.kubernetes.objects import Objects, ensure, foresee, require_owned
from ...._model.kubernetes.secrets import secret, secret_value
from ...._model.reports import Reports
from ...._model.rights import on
from ...._model.spec import is_standing
from ...._model.steps import Step, Wait, Write
from ...tls.manifests.certificates import KeyPair, new_ca
from ...tls.plan.certificates import (
    TLS_TYPE,
    Material,
    Reload,
    certificate_unknown,
    clients_ca,
    is_changing_ca,
    mounted,
    own_goal,
    plan_certificates,
    require_names_served,
    served,
    users_goal,
)
from ...tls.plan.checks import check_cluster_secret, check_membership, require_copy_in_date
from ...tls.plan.issuing import check_issuing, unissued, wanted_certificate
from .builtin import standing_users
from .connections import alternate, wanted_connection
from .keyfile import changed_at, new_key
from .passwords import given_password


@dataclass(frozen=True)
class AwaitIssue(Wait):
    """What depends on the certificate cannot be planned before it is there."""

    @property
    def allows(self) -> list[Write]:
        return [*on("Secret", "create patch"), *Reload("", None, "", "").writes, *on("Deployment", "patch")]


@dataclass(frozen=True)
class Asked:
    """What a run wants beyond keeping things as they are."""

    certificate: bool = False  # A new one of ours.
    lost: bool = False  # New ones in place of those that are gone, though there is data.
    restart: bool = False  # Every server is about to be restarted, all at once.


def plan_credentials(
    objects: Objects, cluster: Cluster, now: datetime, reports: Reports | None = None, asked: Asked | None = None
) -> list[Step]:
    asked = asked or Asked()

    def kept(name: str, key: str) -> str:
        is_new = cluster.existing.converting and name == cluster.manager_secret
        return secret_value(_existing(objects, cluster, name, key, asked.lost or is_new), key)

    key = cluster.layout.keyfile_key
    keyfile = secret(cluster, cluster.keyfile_secret, {key: kept(cluster.keyfile_secret, key) or new_key()})
    # Writing it during a rotation would drop the note of the phase.
    wanted = [] if changed_at(objects.get("Secret", cluster.keyfile_secret)) else [keyfile]
    tls_steps: list[Step] = []
    trust = clients_ca(objects, cluster) if cluster.tls_anywhere else ""
    if cluster.tls.enabled:
        sources, goal = _goal(objects, cluster, now, asked)
        wanted += sources
        if goal is None:
            issuer = dig(objects.get("Certificate", cluster.plain_name), "spec", "issuerRef")
            if (
                differences(cluster.tls.issuer, issuer)
                and not asked.restart
                and served(objects, cluster, reports or {})
            ):
                require_names_served(cluster, mounted(objects, cluster), now)  # Before cert-manager is asked.
                require_copy_in_date(objects, cluster, reports or {}, now)
            tls_steps = [AwaitIssue(f"wait for cert-manager to fill Secret {cluster.tls.secret_name}", ())]
        else:
            servers = {} if asked.restart else served(objects, cluster, reports or {})
            check_membership(objects, cluster, goal, bool(servers))
            check_cluster_secret(objects, cluster, goal, now)
            if servers and is_changing_ca(objects, cluster, goal.trust):
                require_copy_in_date(objects, cluster, reports or {}, now)
            # Only a rotation waits for them. A deploy's rollout may be about to mend one that is broken.
            doubtful = certificate_unknown(objects, cluster, reports or {}) if asked.certificate else []
            tls_steps = plan_certificates(objects, cluster, goal, servers, now, doubtful)
            trust = (
                (trust or secret_value(objects.get("Secret", cluster.tls_secret), "ca.crt")) if servers else goal.trust
            )
    steps: list[Step] = [step for item in wanted for step in ensure(objects, cluster.name, item)]
    passwords = {
        user: kept(user.secret, "password") or given_password(objects, user) or new_password()
        for user in standing_users(cluster)
    }
    for user in cluster.users:
        held = objects.get("Secret", user.secret) if not (is_standing(user) or user.absent) else None
        if secret_value(held, "username" if user.is_external else "password"):
            # As it is, also where a password has just been given. That comes with the users.
            login = alternate(user) if secret_value(held, "username") == alternate(user).name else user
            passwords[login] = secret_value(held, "password")
    with_ca = foresee(objects, steps)
    wanted = [
        wanted_connection(with_ca, cluster, login, password, trust, now, asked.certificate)
        for login, password in passwords.items()
    ]
    if cluster.sharded:
        wanted.append(
            secret(
                cluster,
                cluster.manager_secret,
                {"password": kept(cluster.manager_secret, "password") or new_password()},
            )
        )
    return steps + [step for item in wanted for step in ensure(objects, cluster.name, item)] + tls_steps


def _goal(objects: Objects, cluster: Cluster, now: datetime, asked: Asked) -> tuple[list[Json], Material | None]:
    """The objects that the certificate comes from, and what should be served. None until it has been issued."""
    if not cluster.tls.secret_name:
        # A cluster that has had no CA of ours, or no TLS, has not lost one.
        in_use = cluster.tls_everywhere and cluster.tls_secret != cluster.tls_copy
        live = _existing(objects, cluster, cluster.ca_secret, "tls.key", asked.lost or not in_use)
        ca = Material.of(live).pair if live else new_ca(cluster, now)
        return [ca_secret(cluster, ca)], own_goal(objects, cluster, ca, now, asked.certificate)
    if cluster.tls.issuer is None:
        return [], users_goal(objects, cluster, now)
    check_issuing(objects, cluster)
    goal = None if unissued(objects, cluster, now) else users_goal(objects, cluster, now)
    return [wanted_certificate(objects, cluster)], goal


def ca_secret(cluster: Cluster, ca: KeyPair) -> Json:
    return secret(cluster, cluster.ca_secret, Material(ca, ca.certificate).values, TLS_TYPE)


def _existing(objects: Objects, cluster: Cluster, name: str, key: str, replaceable: bool) -> Json | None:
    """None only where it is safe to generate the value."""
    live = objects.get("Secret", name)
    if live:
        require_owned(live, cluster.name)
    if secret_value(live, key):
        return live
    holders = [claim for component in cluster.components for claim in claims_of(objects, component).values()]
    holders += objects.owned("StatefulSet", cluster.name)
    if holders and not replaceable:
        labels = ", ".join(f"{label}={value}" for label, value in meta.owner_labels(cluster.name).items())
        raise Refusal(
            f"Secret {name} is missing or lacks the key {key}, but {holders[0]['kind']} {name_of(holders[0])} "
            "exists, and new credentials are never generated over existing data. "
            f"Restore the Secret, with the labels {labels}. "
            "If it is gone for good, run the recover playbook with mongodb_recover=credentials."
        )
    return None

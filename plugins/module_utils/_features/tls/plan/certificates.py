"""Brings the certificate that servers serve, and the CAs that all trust, to what they should be.

Nobody is ever shown a certificate before trusting its CA. Three things say how far that has come: what the
mounted Secret holds, what the servers serve, and the CAs in the admin user's Secret, which change only after
every server has loaded them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile

from ...._base.data import Json, dig
from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.kubernetes import pods
from ...._model.kubernetes.objects import Objects, ensure, foresee, require_secret
from ...._model.kubernetes.pods import component_pods
from ...._model.kubernetes.secrets import encoded, secret, secret_value
from ...._model.record import read_record
from ...._model.reports import Report, Reports
from ...._model.rights import EXEC
from ...._model.steps import Apply, Patch, Step, Wait
from ..manifests.certificates import (
    KeyPair,
    defect,
    fingerprints,
    is_due,
    is_signed,
    new_client_pair,
    new_server_pair,
    server_names,
    signers,
)
from ..manifests.subjects import membership, subject_of

TLS_TYPE = "kubernetes.io/tls"


@dataclass(frozen=True)
class Reload(Step):
    pods: tuple[str, ...] | None  # None for every server that runs by then.
    checksum: str = field(compare=False)  # Of the mounted certificate and CAs.
    fingerprint: str = field(compare=False)
    rights = EXEC


@dataclass(frozen=True, repr=False)
class KeepFallback(Apply):
    """Servers that have loaded a renewed certificate by themselves need its copy only if the next is unusable."""


@dataclass(frozen=True)
class AwaitServers(Wait):
    """What follows it cannot be done until these answer."""


@dataclass(frozen=True)
class Delay(Wait):
    seconds: int


@dataclass(frozen=True, repr=False)
class Material:
    pair: KeyPair
    trust: str
    signer: KeyPair | None = field(default=None, compare=False)  # The CA, where it is ours.

    @classmethod
    def of(cls, live: Json | None) -> Material:
        return cls(KeyPair(secret_value(live, "tls.crt"), secret_value(live, "tls.key")), secret_value(live, "ca.crt"))

    @property
    def values(self) -> dict[str, str]:
        return {"tls.crt": self.pair.certificate, "tls.key": self.pair.key, "ca.crt": self.trust}


def clients_ca(objects: Objects, cluster: Cluster) -> str:
    """The CAs that clients have been given."""
    return secret_value(objects.get("Secret", cluster.connection_secret("admin")), "ca.crt")


def mounted(objects: Objects, cluster: Cluster) -> Material:
    former = objects.get("Secret", cluster.existing.former_tls_secret) if cluster.existing.former_tls_secret else None
    return Material.of(objects.get("Secret", cluster.tls_secret) or former)


def served(objects: Objects, cluster: Cluster, reports: Reports) -> dict[str, str | None]:
    """The fingerprint of each running server with TLS. None for one that cannot be made to reload."""
    found: dict[str, str | None] = {}
    for component in cluster.components:
        for name, pod in component_pods(objects, cluster, component).items():
            if (source := pods.tls_secret(pod)) and pods.server_runs(pod) and not pods.former(pod):
                prints = fingerprints(reports.get(name, Report()).certificate)
                found[name] = prints[0] if prints and source == cluster.tls_secret else None
    return found


def certificate_unknown(objects: Objects, cluster: Cluster, reports: Reports) -> list[str]:
    """The servers that were asked, and did not show which certificate they serve."""
    return [
        name
        for name in served(objects, cluster, reports)
        if name in reports and not reports[name].certificate
        if pods.tls_secret(objects.get("Pod", name) or {}) == cluster.tls_secret
    ]


def member_names(cluster: Cluster) -> list[str]:
    inside = [
        component.hostname(pod) for component in cluster.present for group in component.groups for pod in group.pods
    ]
    return inside + cluster.outside_names


def own_goal(objects: Objects, cluster: Cluster, ca: KeyPair, now: datetime, renew: bool) -> Material:
    pair = mounted(objects, cluster).pair
    unfit = defect(pair, ca.certificate, server_names(cluster), now)
    if (
        renew
        or unfit
        or (cluster.uses_x509 and not membership(subject_of(pair.certificate)))
        or is_due(cluster, pair.certificate, now)
    ):
        pair = new_server_pair(cluster, ca, now)
    return Material(pair, ca.certificate, ca)


def users_goal(objects: Objects, cluster: Cluster, now: datetime) -> Material:
    path, name = "mongodb_tls.issuer_ref" if cluster.tls.issuer else "mongodb_tls.secret_name", cluster.tls.secret_name
    goal = Material.of(require_secret(objects, name or "", ("tls.crt", "tls.key", "ca.crt"), path))
    if problem := defect(goal.pair, goal.trust, member_names(cluster), now):
        raise InputError(path, f"the certificate in Secret {name} cannot be used: {problem}.")
    return goal


def plan_certificates(
    objects: Objects,
    cluster: Cluster,
    goal: Material,
    servers: dict[str, str | None],
    now: datetime,
    doubtful: Collection[str] = (),
) -> list[Step]:
    """With no `servers`, there is nobody to keep in step, and the connection Secrets are the caller's to write.

    The `doubtful` ones load the certificate whatever they serve.
    """
    direct = cluster.tls_secret == cluster.tls.secret_name
    if not servers:
        return [] if direct else _keep(objects, cluster, goal)
    have = mounted(objects, cluster)
    clients = clients_ca(objects, cluster) or have.trust
    stale = tuple(pod for pod, found in servers.items() if found and [found] != fingerprints(goal.pair.certificate)[:1])
    if direct:
        _check_direct(cluster, goal, clients, bool(stale))
    elif _same(have.trust, goal.trust) and _same(clients, goal.trust):
        have = goal
    elif defect(have.pair, have.trust, [], now):
        # It is lost or has expired, so no server would load it again, and new connections fail already.
        have = Material(goal.pair, _joined(clients, goal.trust))
        # Clients first: runs trust what they do, and once the Secret is mended, the next plan begins with a reload.
        tell = _tell(objects, cluster, have.trust, goal, now)
        return [*tell, *_keep(objects, cluster, have), *_phases(objects, cluster, have, have.trust, goal, now)]
    steps = [] if direct else _keep(objects, cluster, have)
    if _same(have.trust, goal.trust) and _same(clients, goal.trust):
        due = tuple(pod for pod in servers if pod in stale or pod in doubtful)
        if cluster.tls.auto_reload is not None and not due:
            return [KeepFallback(**vars(step)) for step in steps]
        return steps + (
            [_reload(have, f"load the new certificate in {', '.join(due)}", due)] if due and objects.may_exec() else []
        )
    require_names_served(cluster, have, now)
    if silent := tuple(pod for pod, found in servers.items() if found is None):
        steps.append(AwaitServers(f"wait for {', '.join(silent)} before changing the CA", silent))
    return steps + _phases(objects, cluster, have, clients, goal, now)


def require_names_served(cluster: Cluster, have: Material, now: datetime) -> None:
    """New members would start with the present certificate, since it is served until all trust the new CA."""
    if not defect(have.pair, have.trust, [], now) and (
        problem := defect(have.pair, have.trust, member_names(cluster), now)
    ):
        raise InputError(
            "mongodb_tls",
            f"the CA is being replaced, and until then the present certificate is served, but {problem}. "
            "Deploy the new CA first, and the new members afterwards.",
        )


def until_servers(steps: list[Step]) -> list[Step]:
    """Those that need no server that does not answer."""
    return list(takewhile(lambda step: not isinstance(step, AwaitServers), steps))


def is_changing_ca(objects: Objects, cluster: Cluster, ca: str) -> bool:
    return not (_same(mounted(objects, cluster).trust, ca) and _same(clients_ca(objects, cluster), ca))


def _phases(
    objects: Objects, cluster: Cluster, have: Material, clients: str, goal: Material, now: datetime
) -> list[Step]:
    steps: list[Step] = []

    def move(wanted: Material, text: str) -> None:
        nonlocal have
        if wanted != have:
            steps.append(
                Patch(
                    f"write {text} to Secret {cluster.tls_secret}",
                    "Secret",
                    cluster.tls_secret,
                    {"data": encoded(wanted.values)},
                    disturbs_backups=True,  # PBM's agents restart when their CAs change.
                )
            )
        steps.append(_reload(wanted, f"load {text} in every server", None))
        have = wanted

    # Clients may trust a CA that servers have dropped, where a change is undone near its end.
    if have.pair != goal.pair or not _covers(clients, goal.trust):
        move(Material(have.pair, _joined(have.trust, goal.trust)), "both CAs")
    if not _covers(clients, goal.trust):
        steps += _tell(objects, cluster, clients := have.trust, goal, now)
    if have.pair != goal.pair and (seconds := cluster.tls.trust_delay):
        steps.append(Delay(f"give clients {seconds} s to take up the new CA", (), seconds))
    move(Material(goal.pair, have.trust), "the new certificate")
    if not _same(have.trust, goal.trust):
        move(goal, "the new CA alone")
    return steps + (
        [] if _same(clients, goal.trust) else _tell(foresee(objects, steps), cluster, goal.trust, goal, now)
    )


def _check_direct(cluster: Cluster, goal: Material, clients: str, stale: bool) -> None:
    if clients and (
        not is_signed(goal.pair.certificate, clients) or (stale and not signers(clients) <= signers(goal.trust))
    ):
        raise InputError(
            "mongodb_tls.secret_name",
            f"the pods mount Secret {cluster.tls_secret} itself, and it has gone to another CA in one step. "
            "Put the earlier content back before a pod restarts. Then name a Secret of another name that holds "
            "the new content, and deploy.",
        )


def _keep(objects: Objects, cluster: Cluster, wanted: Material) -> list[Step]:
    steps = ensure(objects, cluster.name, secret(cluster, cluster.tls_secret, wanted.values, TLS_TYPE))
    # PBM's agents restart when the certificate that they present changes.
    return [
        replace(step, disturbs_backups=cluster.tls.requires_client_certificates and bool(step.live)) for step in steps
    ]


def _reload(material: Material, text: str, names: tuple[str, ...] | None) -> Reload:
    checksum = hashlib.sha256((material.pair.certificate + material.trust).encode()).hexdigest()
    return Reload(text, names, checksum, fingerprints(material.pair.certificate)[0])


def _tell(objects: Objects, cluster: Cluster, trust: str, goal: Material, now: datetime) -> list[Step]:
    """The admin user's comes last, since it stands for all."""
    names = [*read_record(objects, cluster).user_secrets, *map(cluster.connection_secret, ("monitor", "admin"))]
    count = len(fingerprints(trust))

    def reissued(live: Json | None) -> dict[str, str]:
        held = secret_value(live, "tls.crt")
        if not (goal.signer and fingerprints(held)) or is_signed(held, goal.trust):
            return {}
        return new_client_pair(cluster, subject_of(held), goal.signer, now).client_values

    return [
        Patch(
            f"give Secret {name} {'the CA' if count == 1 else f'{count} CAs'} to trust",
            "Secret",
            name,
            {"data": encoded({"ca.crt": trust} | reissued(objects.get("Secret", name)))},
        )
        for name in names
        if dig(objects.get("Secret", name), "data")
    ]


def _covers(trust: str, other: str) -> bool:
    return set(fingerprints(other)) <= set(fingerprints(trust))


def _same(one: str, other: str) -> bool:
    return _covers(one, other) and _covers(other, one)


def _joined(trust: str, other: str) -> str:
    return trust if _covers(trust, other) else f"{trust.rstrip()}\n{other}".lstrip()

"""Plans what a user's connection Secret holds beside its password: the login's name, and a client certificate."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime

from cryptography import x509

from ...._base.data import Json
from ...._base.errors import InputError
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects
from ...._model.kubernetes.secrets import secret_value
from ...._model.spec import User
from ...tls.manifests.certificates import KeyPair, fingerprints, is_due, is_signed, new_client_pair
from ...tls.manifests.subjects import (
    meant_subject,
    member_subject,
    membership,
    password_subject,
    subject_of,
    user_name,
)
from ...tls.plan.certificates import Material
from ..manifests import connection_secret


def alternate(user: User) -> User:
    """MongoDB has one password for a name, so a rotation with no gap goes back and forth between two."""
    return replace(user, name=f"{user.name}.alt")


def logins(objects: Objects, user: User) -> tuple[User, User]:
    """The one that its Secret names, and the other."""
    other = alternate(user)
    swapped = user.generates_password and secret_value(objects.get("Secret", user.secret), "username") == other.name
    return (other, user) if swapped else (user, other)


def holds_ca(cluster: Cluster) -> bool:
    return cluster.tls.enabled and not cluster.tls.secret_name


def login_subject(cluster: Cluster, user: User) -> x509.Name | None:
    """For a user that logs in with a certificate of ours."""
    if not user.is_external or user.client_certificate is False:
        return None
    subject, path = meant_subject(user.name), f"{user.path}.client_certificate"
    if user.client_certificate and not holds_ca(cluster):
        raise InputError(path, "only the generated CA can sign one. Leave it out, and have your own CA issue it.")
    if user.client_certificate and subject is None:
        raise InputError(path, "the user's name must then be its subject, as in CN=app,OU=shop.")
    if subject is None or not holds_ca(cluster):
        return None
    if user_name(subject) != user.name:
        raise InputError(
            f"{user.path}.name",
            f"MongoDB would know a certificate with this subject as '{user_name(subject)}', so write that. "
            "For a certificate that you have, openssl x509 -noout -subject -nameopt RFC2253 prints it. "
            "For a user of LDAP or OIDC, set client_certificate: false.",
        )
    if membership(subject) in map(membership, (member_subject(cluster), password_subject(cluster))):
        raise InputError(f"{user.path}.name", "the collection keeps this O and OU for itself. Choose another OU.")
    return subject


def subject_warnings(cluster: Cluster) -> list[str]:
    return [
        f"{user.path}.name looks like a subject, but is none that we can sign, so the user gets no certificate. "
        "Write it as in CN=app,O=Acme\\, Inc.,C=US, or set client_certificate: false."
        for user in cluster.users
        if user.is_external and user.client_certificate is None and holds_ca(cluster) and not user.absent
        if re.search(r"(?i)\bCN\s*=", user.name) and meant_subject(user.name) is None
    ]


def wanted_connection(
    objects: Objects, cluster: Cluster, login: User, password: str, trust: str, now: datetime, renew: bool = False
) -> Json:
    """`trust` holds the CAs that clients are given. With `renew`, a client certificate is replaced before its time."""
    subject = login_subject(cluster, login)
    pair = _client_pair(objects, cluster, login, subject, trust, now, renew) if trust else None
    return connection_secret(cluster, login, password, trust, pair, by_certificate=bool(subject and pair))


def _client_pair(
    objects: Objects, cluster: Cluster, user: User, subject: x509.Name | None, trust: str, now: datetime, renew: bool
) -> KeyPair | None:
    """One that has been given out is kept up, since clients that name its file would not start without it."""
    held = Material.of(objects.get("Secret", user.secret)).pair
    usable = bool(held.key) and is_signed(held.certificate, trust)
    ca = Material.of(objects.get("Secret", cluster.ca_secret)).pair if holds_ca(cluster) else KeyPair("", "")
    if not ca.key:
        return held if usable else None
    if not (subject or held.certificate or cluster.tls.requires_client_certificates):
        return None
    subject = subject or password_subject(cluster)
    if usable and subject_of(held.certificate) == subject:
        # A new CA's certificates are given out along with it, once the servers trust it.
        announced = fingerprints(ca.certificate)[0] in fingerprints(trust)
        if not (announced and (renew or is_due(cluster, held.certificate, now))):
            return held
    return new_client_pair(cluster, subject, ca, now)

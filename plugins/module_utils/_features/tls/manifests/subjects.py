"""The subjects of certificates, by which MongoDB knows a member or an x509 user."""

from __future__ import annotations

import re

from cryptography import x509
from cryptography.x509.oid import NameOID

from ...._model.cluster import Cluster

# Beyond those of RFC 4514, and spelt as MongoDB does.
_NAMES = {
    "emailAddress": NameOID.EMAIL_ADDRESS,
    "serialNumber": NameOID.SERIAL_NUMBER,
    "street": NameOID.STREET_ADDRESS,
}
_SPELLINGS = {name.lower(): name for name in (*_NAMES, "CN", "OU", "O", "L", "ST", "C", "DC", "UID")}
_MEMBERSHIP = (NameOID.ORGANIZATION_NAME, NameOID.ORGANIZATIONAL_UNIT_NAME, NameOID.DOMAIN_COMPONENT)


def member_subject(cluster: Cluster) -> x509.Name:
    return _subject(cluster, "members", cluster.name)


def password_subject(cluster: Cluster) -> x509.Name:
    """For a client that needs a certificate to connect, and then logs in otherwise. It is no user's name."""
    return _subject(cluster, "clients", "no user")


def _subject(cluster: Cluster, unit: str, common_name: str) -> x509.Name:
    return x509.Name.from_rfc4514_string(f"CN={common_name},OU={cluster.name} {unit},O={cluster.namespace}")


def membership(subject: x509.Name) -> set[str]:
    """MongoDB takes a certificate for a member's if these are its own, and are not empty."""
    return {attribute.rfc4514_string() for attribute in subject if attribute.oid in _MEMBERSHIP}


def subject_of(certificate: str) -> x509.Name:
    return x509.load_pem_x509_certificate(certificate.encode()).subject


def meant_subject(name: str) -> x509.Name | None:
    """Also where it is typed with spaces or in lower case, or pasted from openssl, which has the reverse order."""
    name = re.sub(r"(?i)^\s*subject\s*=\s*", "", name)
    parts = re.split(r"(?<!\\)/", name)[1:] if name.startswith("/") else re.split(r"(?<!\\),", name)
    pairs = [part.partition("=") for part in (parts[::-1] if re.match(r"/|[A-Z]+ = ", name) else parts)]
    try:
        text = ",".join(f"{_SPELLINGS[key.strip().lower()]}={_trimmed(value)}" for key, _equals, value in pairs)
        subject = x509.Name.from_rfc4514_string(text, _NAMES)
    except (KeyError, ValueError):
        return None
    # MongoDB orders the parts of CN=a+UID=b by their encoding.
    return subject if all(len(part) == 1 for part in subject.rdns) else None


def _trimmed(value: str) -> str:
    return re.sub(r"(?<!\\)\s+$", "", value.lstrip())


def user_name(subject: x509.Name) -> str:
    """MongoDB escapes each byte beyond ASCII."""
    text = subject.rfc4514_string({oid: name for name, oid in _NAMES.items()})
    return "".join(chr(byte) if byte < 0x80 else f"\\{byte:02X}" for byte in text.encode())

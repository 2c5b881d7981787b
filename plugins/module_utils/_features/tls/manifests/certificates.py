"""Makes a cluster's CA and server certificate, and judges a user's own."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ...._base.data import Json, without_nulls
from ...._base.errors import Refusal
from ...._base.generated import generated
from ...._model.cluster import Cluster
from ...._model.kubernetes import meta
from .subjects import member_subject

_YEAR = timedelta(days=365)
_CLOCK_SKEW = timedelta(hours=1)
# Members are each other's clients, and present the same certificate in both roles.
_USAGES = (ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH)


# Run in a server's container, with the checksum that its mounted certificate and CAs should have.
REFRESH_CERTIFICATE = r"""set -eu
cd -P /etc/operatorless/tls/..data
[[ $(cat tls.crt ca.crt | sha256sum) == "$1"* ]] || { echo 'the kubelet has not updated its Secret yet'; exit 1; }
umask 077
{ cat tls.key && echo && cat tls.crt; } >/run/operatorless/tls.pem.new
mv /run/operatorless/tls.pem.new /run/operatorless/tls.pem
"""


@dataclass(frozen=True, repr=False)
class KeyPair:
    certificate: str
    key: str

    @property
    def client_values(self) -> dict[str, str]:
        """Most drivers take both in one file."""
        return {"tls.crt": self.certificate, "tls.key": self.key, "tls.pem": self.key + self.certificate}


def server_names(cluster: Cluster) -> list[str]:
    """Wildcards, so that scaling needs no new certificate; localhost, for `kubectl port-forward`."""
    domains = [one.domain_of(group.statefulset) for one in cluster.components for group in one.groups]
    names = [name for domain in domains for name in (f"*.{domain}", domain)]
    return list(dict.fromkeys([*names, "localhost", *cluster.tls.extra_names, *cluster.outside_names]))


def server_names_of(certificate: str) -> list[str]:
    extensions = x509.load_pem_x509_certificate(certificate.encode()).extensions
    names = (
        name for found in extensions if isinstance(found.value, x509.SubjectAlternativeName) for name in found.value
    )
    return [str(name.value).lower() for name in names]


def life(cluster: Cluster) -> timedelta:
    return timedelta(seconds=cluster.tls.seconds) if cluster.tls.seconds else 10 * _YEAR


def validity(certificate: str) -> tuple[datetime, datetime]:
    parsed = x509.load_pem_x509_certificate(certificate.encode())
    return parsed.not_valid_before_utc, parsed.not_valid_after_utc


def is_due(cluster: Cluster, certificate: str, now: datetime) -> bool:
    """For one of ours: it has lived two thirds of its life, or was made for another life than is asked now."""
    start, end = validity(certificate)
    return end - start - _CLOCK_SKEW != life(cluster) or now >= end - life(cluster) / 3


def fingerprints(certificates: str) -> list[str]:
    """Of each in a PEM text, in order. Empty for a text that holds none."""
    try:
        parsed = x509.load_pem_x509_certificates(certificates.encode())
    except ValueError:
        return []
    return [certificate.fingerprint(hashes.SHA256()).hex() for certificate in parsed]


def signers(cas: str) -> set[tuple[str, bytes]]:
    """What stays the same when a CA is renewed with its key."""
    form = (serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    parsed = x509.load_pem_x509_certificates(cas.encode())
    return {(item.subject.rfc4514_string(), item.public_key().public_bytes(*form)) for item in parsed}


def is_signed(certificate: str, ca: str) -> bool:
    if not (fingerprints(certificate) and fingerprints(ca)):
        return False
    leaf, *chain = x509.load_pem_x509_certificates(certificate.encode())
    return _is_trusted(leaf, chain, x509.load_pem_x509_certificates(ca.encode()))


def certificate_request(cluster: Cluster, as_member: bool = False) -> Json:
    """For cert-manager. `as_member` asks for the subject that x509 needs."""
    organization, unit, _name = (attribute.value for attribute in member_subject(cluster))
    names = {
        kind: [name for name in server_names(cluster) if isinstance(_general_name(name), kind)]
        for kind in (x509.DNSName, x509.IPAddress)
    }
    spec = {
        "secretName": cluster.tls.secret_name,
        "issuerRef": cluster.tls.issuer,
        "commonName": cluster.name,
        "subject": {"organizations": [organization], "organizationalUnits": [unit]} if as_member else None,
        "dnsNames": names[x509.DNSName],
        "ipAddresses": names[x509.IPAddress] or None,
        "usages": ["digital signature", "key encipherment", "server auth", "client auth"],
        "duration": _go_duration(cluster.tls.seconds) if cluster.tls.seconds else None,
    }
    return meta.resource("Certificate", cluster.plain_name, meta.cluster_labels(cluster), spec=without_nulls(spec))


def _go_duration(seconds: int) -> str:
    return f"{seconds // 3600}h{seconds // 60 % 60}m{seconds % 60}s"


def new_ca(cluster: Cluster, now: datetime) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = _subject(f"{cluster.name} CA")
    usage = _key_usage(key_cert_sign=True, crl_sign=True)
    builder = _builder(subject, subject, key, now, 30 * _YEAR).add_extension(usage, critical=True)
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    return _pair(builder.sign(key, hashes.SHA256()), key)


def new_server_pair(cluster: Cluster, ca: KeyPair, now: datetime) -> KeyPair:
    subject = member_subject(cluster) if cluster.uses_x509 else _subject(cluster.name)
    names = x509.SubjectAlternativeName(map(_general_name, server_names(cluster)))
    return _signed(cluster, subject, ca, now, x509.ExtendedKeyUsage(_USAGES), names)


def new_client_pair(cluster: Cluster, subject: x509.Name, ca: KeyPair, now: datetime) -> KeyPair:
    return _signed(cluster, subject, ca, now, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))


def _signed(cluster: Cluster, subject: x509.Name, ca: KeyPair, now: datetime, *more: x509.ExtensionType) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    signer = serialization.load_pem_private_key(ca.key.encode(), None)
    if not isinstance(signer, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):  # An adopted CA may have either.
        raise Refusal(f"The key in Secret {cluster.ca_secret} is not the one that was generated. Restore it.")
    issuer = x509.load_pem_x509_certificate(ca.certificate.encode()).subject
    builder = (
        _builder(subject, issuer, key, now, life(cluster))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_key_usage(digital_signature=True), critical=True)
    )
    for extension in (*more, x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())):
        builder = builder.add_extension(extension, critical=False)
    return _pair(builder.sign(signer, hashes.SHA256()), key)


def defect(pair: KeyPair, ca: str, names: Iterable[str], now: datetime, serving: bool = True) -> str | None:
    """Why members could not present this certificate, and serve it under these names."""
    try:
        leaf, *chain = x509.load_pem_x509_certificates(pair.certificate.encode())
        trusted = x509.load_pem_x509_certificates(ca.encode())
        key = serialization.load_pem_private_key(pair.key.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return "tls.crt and ca.crt must hold PEM certificates, and tls.key an unencrypted PEM key"
    if key.public_key() != leaf.public_key():
        return "tls.key is not the key of tls.crt"
    if not leaf.not_valid_before_utc <= now <= leaf.not_valid_after_utc:
        return f"it is valid from {leaf.not_valid_before_utc:%F %R} to {leaf.not_valid_after_utc:%F %R} UTC only"
    if not _is_trusted(leaf, chain, trusted):
        return "no CA in ca.crt signed it"
    current = [
        [item for item in found if item.not_valid_before_utc <= now <= item.not_valid_after_utc]
        for found in (chain, trusted)
    ]
    if not _is_trusted(leaf, *current):
        return "a CA that signed it has expired, or is not valid yet"
    extensions = {type(extension.value): extension.value for extension in leaf.extensions}
    if not set(_USAGES if serving else _USAGES[1:]) <= set(extensions.get(x509.ExtendedKeyUsage, _USAGES)):
        return "its extended key usage must allow both server and client authentication"
    held = set(server_names_of(pair.certificate))
    missing = [name for name in names if not held & {name, "*." + name.partition(".")[2]}]
    return f"it lacks the name {missing[0]}" if missing else None


def _is_trusted(certificate: x509.Certificate, chain: list[x509.Certificate], trusted: list[x509.Certificate]) -> bool:
    return any(_issued(certificate, issuer) for issuer in trusted) or any(
        _issued(certificate, link) and _is_trusted(link, [other for other in chain if other != link], trusted)
        for link in chain
    )


def _issued(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _subject(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _key_usage(**allowed: bool) -> x509.KeyUsage:
    usages = (
        "digital_signature content_commitment key_encipherment data_encipherment key_agreement "
        "key_cert_sign crl_sign encipher_only decipher_only"
    )
    return x509.KeyUsage(**dict.fromkeys(usages.split(), False) | allowed)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, now: datetime, life: timedelta
) -> x509.CertificateBuilder:
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - _CLOCK_SKEW, now + life
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _pair(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> KeyPair:
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    names = [found.value for found in certificate.extensions if isinstance(found.value, x509.SubjectAlternativeName)]
    lasting = certificate.not_valid_after_utc - certificate.not_valid_before_utc
    purpose = f"a new certificate of {certificate.subject.rfc4514_string()} for {names} and {lasting}"
    return KeyPair(generated(certificate.public_bytes(pem).decode(), purpose), generated(private.decode(), "a new key"))

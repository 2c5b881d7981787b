"""Fresh keys, certificates and an administrator's token for each start of the lab."""

import base64
import json
import secrets
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lab import network, paths

AUTHORITY = x509.Name.from_rfc4514_string("CN=lab-ca")
API_NAMES = ("kubernetes", "kubernetes.default", "kubernetes.default.svc", "localhost")


def write(of: network.Cluster, port: int) -> None:
    folder = paths.CONFIG / of.folder
    for one in (folder, paths.STATE / of.folder):
        one.mkdir(exist_ok=True)
    ca_key = _new_key(folder / "ca.key")
    usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # Signing only.
    _issue(folder / "ca.crt", AUTHORITY, ca_key, ca_key, [x509.BasicConstraints(True, None), usage])

    names: list[x509.GeneralName] = [
        *(x509.IPAddress(ip_address(ip)) for ip in ("127.0.0.1", of.address, of.api_service_ip)),
        *(x509.IPAddress(ip_address(node.address)) for node in of.nodes),
        *(x509.DNSName(name) for name in API_NAMES),
        *(x509.DNSName(f"kubernetes.default.svc.{domain}") for domain in of.domains),
    ]
    names.append(x509.DNSName(network.MINIO_NAME))
    for stem, subject in (("server", "CN=lab"), ("kubelet-client", "CN=api-server,O=system:masters")):
        key, name = _new_key(folder / f"{stem}.key"), x509.Name.from_rfc4514_string(subject)
        _issue(folder / f"{stem}.crt", name, key, ca_key, [x509.SubjectAlternativeName(names)])
    _new_key(folder / "service-accounts.key")

    token = secrets.token_hex(32)
    (folder / "tokens.csv").write_text(f"{token},lab-admin,lab-admin,system:masters\n")
    cluster = {"certificate-authority-data": base64.b64encode((folder / "ca.crt").read_bytes()).decode()}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab-admin"}}],
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab-admin", "user": {"token": token}}],
    }
    # The lab has its own copy, so a user's `kubectl config` cannot disturb it.
    for target, host in ((paths.STATE / of.folder / "kubeconfig", "127.0.0.1"), (folder / "kubeconfig", of.address)):
        cluster["server"] = f"https://{host}:{port}"
        target.touch(0o600)
        target.write_text(json.dumps(kubeconfig, indent=2))


def _new_key(target: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.PrivateFormat.TraditionalOpenSSL
    target.write_bytes(key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))
    return key


def _issue(
    target: Path,
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    ca_key: ec.EllipticCurvePrivateKey,
    extensions: list[x509.ExtensionType],
) -> None:
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(AUTHORITY)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False)
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=subject == AUTHORITY)
    target.write_bytes(builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))

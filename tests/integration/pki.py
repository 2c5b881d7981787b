"""Certificates as others make them, with openssl."""

import secrets
import subprocess

from plugins.module_utils._features.tls.manifests.certificates import KeyPair

SIGNER = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign,cRLSign"]
LEAF = ["basicConstraints=critical,CA:FALSE", "extendedKeyUsage=serverAuth,clientAuth"]


def issue(folder, subject, extensions, signer=None):
    stem = folder / secrets.token_hex(4)
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "30", "-subj", subject]
    command += ["-keyout", f"{stem}.key", "-out", f"{stem}.crt", *(f"-addext={line}" for line in extensions)]
    command += ["-CA", f"{signer}.crt", "-CAkey", f"{signer}.key"] if signer else []
    subprocess.run(command, check=True, capture_output=True, timeout=60)
    return stem


def pair(leaf, *chain):
    certificates = "".join(stem.with_suffix(".crt").read_text() for stem in (leaf, *chain))
    return KeyPair(certificates, leaf.with_suffix(".key").read_text())

"""What proves who we are to the API server."""

from __future__ import annotations

import base64
import re
import ssl
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .._base.errors import Failure

# A file, or what it would hold.
Pem = Path | bytes


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str | None
    tls: ssl.SSLContext


class Login(Protocol):
    def credential(self) -> Credential: ...

    def discard(self, refused: Credential) -> bool:
        """Whether another credential can be had."""


@dataclass(frozen=True, repr=False)
class PlainLogin:
    authorization: Callable[[], str | None]
    tls: ssl.SSLContext

    def credential(self) -> Credential:
        return Credential(self.authorization(), self.tls)

    def discard(self, refused: Credential) -> bool:
        return False


@dataclass(frozen=True, repr=False)
class Tls:
    verify: bool = True
    ca: Pem | None = None
    certificate: Pem | None = None
    key: Pem | None = None

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            # OpenSSL reads keys from files only. These last until it has.
            with tempfile.TemporaryDirectory() as folder:
                if not self.verify:
                    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                elif self.ca:
                    context.load_verify_locations(_as_file(self.ca, Path(folder, "ca")))
                else:
                    context.load_default_certs()
                if self.certificate:
                    key = _as_file(self.key, Path(folder, "key")) if self.key else None
                    context.load_cert_chain(_as_file(self.certificate, Path(folder, "certificate")), key)
        except OSError as error:
            files = ", ".join(str(pem) for pem in (self.ca, self.certificate, self.key) if isinstance(pem, Path))
            raise Failure(
                f"Cannot load the certificates for the Kubernetes API ({files or 'given inline'}): {error}"
            ) from error
        return context


def _as_file(pem: Pem, spare: Path) -> Path:
    if isinstance(pem, Path):
        return pem
    spare.write_bytes(pem)
    return spare


def bearer(token: str) -> str:
    # The HTTP library's own complaint would quote the token.
    if not re.fullmatch(r"[ -~]+", token.strip()):
        raise Failure("The token for the Kubernetes API cannot be sent: it must be one line of ASCII text.")
    return f"Bearer {token.strip()}"


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()

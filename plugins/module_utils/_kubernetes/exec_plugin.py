"""A kubeconfig's exec plugin. The library's own runner has no deadline, and goes on without a login if it fails."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from .._base.data import Json
from .._base.errors import Failure
from .login import Credential, Tls, bearer

_TIMEOUT = 60
# For this long a failure stands, so that threads which waited for the plugin do not each run it again.
_RETRY_AFTER = 5
_SECRET_NAME = re.compile("secret|password|token$|key$", re.IGNORECASE)
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")
_MESSAGE_LENGTH = 2000


class ExecPlugin:
    def __init__(self, settings: Json, folder: Path, cluster: Json, tls: Tls) -> None:
        self._command = [str(word) for word in (settings["command"], *(settings.get("args") or []))]
        self._env = {str(item["name"]): str(item["value"]) for item in settings.get("env") or []}
        spec = {"interactive": False} | ({"cluster": cluster} if settings.get("provideClusterInfo") else {})
        request = {"apiVersion": settings["apiVersion"], "kind": "ExecCredential", "spec": spec}
        self._env["KUBERNETES_EXEC_INFO"] = json.dumps(request)
        self._hint = settings.get("installHint") or "Install it where the module runs, or add its folder to PATH."
        self._folder, self._tls, self._token_context = folder, tls, tls.context()
        self._lock = threading.Lock()
        self._outcome: Credential | Failure | None = None
        self._expires = 0.0

    def credential(self) -> Credential:
        with self._lock:
            if self._outcome is None or time.time() >= self._expires:
                try:
                    self._outcome, self._expires = self._obtain()
                except Failure as failure:
                    self._outcome, self._expires = failure, time.time() + _RETRY_AFTER
            if isinstance(self._outcome, Failure):
                raise self._outcome
            return self._outcome

    def discard(self, refused: Credential) -> bool:
        with self._lock:
            if self._outcome is refused:
                self._outcome = None
        return True

    def _obtain(self) -> tuple[Credential, float]:
        output, said = self._run()
        try:
            status = json.loads(output)["status"]
            token, certificate, key, expiry = (
                (status.get(name) or "").strip()
                for name in ("token", "clientCertificateData", "clientKeyData", "expirationTimestamp")
            )
            expires = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._failure("printed no ExecCredential", said) from None
        if not token and not (certificate and key):
            raise self._failure("gave neither a token nor a certificate with its key", said)
        tls = self._token_context
        if certificate and key:
            try:
                tls = replace(self._tls, certificate=certificate.encode(), key=key.encode()).context()
            except Failure as error:
                raise self._failure("gave a certificate that cannot be loaded", said) from error
        # If it seems to have expired already, our clock may be ahead. The API server will tell.
        return Credential(bearer(token) if token else None, tls), expires if expires > time.time() else math.inf

    def _run(self) -> tuple[bytes, str]:
        # Not a pipe, which a browser that the plugin opens would hold open.
        with tempfile.TemporaryFile() as errors:
            try:
                done = subprocess.run(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    check=False,
                    cwd=self._folder,
                    env=os.environ | self._env,
                    timeout=_TIMEOUT,
                )
                output, problem = done.stdout, f"exited with status {done.returncode}" if done.returncode else ""
            except subprocess.TimeoutExpired as late:
                output = late.stdout or b""
                problem = f"did not finish within {_TIMEOUT} s. If it waits for a login, log in with kubectl first"
            except OSError as error:
                raise self._failure(f"cannot be run: {error.strerror}. {self._hint.strip().rstrip('.')}") from error
            errors.seek(0)
            said = self._without_secrets(errors.read().decode(errors="replace"), output.decode(errors="replace"))
        if problem:
            raise self._failure(problem, said)
        return output, said

    def _without_secrets(self, said: str, output: str) -> str:
        arguments = self._command[1:]
        flags = [(flag, value) for flag, value in pairwise(arguments) if flag.startswith("-") and "=" not in flag]
        flags += [(word.partition("=")[0], word.partition("=")[2]) for word in arguments]
        named = [*flags, *(os.environ | self._env).items(), *re.findall(r'"(\w+)":\s*"([^"]+)"', output)]
        secrets = {value for name, value in named if _SECRET_NAME.search(name) and len(value) > 3}
        for secret in sorted(secrets, key=len, reverse=True):
            said = said.replace(secret, "(hidden)")
        return _JWT.sub("(hidden)", said).strip()[-_MESSAGE_LENGTH:]

    def _failure(self, problem: str, said: str = "") -> Failure:
        return Failure(f"The kubeconfig's exec plugin {self._command[0]} {problem}." + (said and f" It said: {said}"))

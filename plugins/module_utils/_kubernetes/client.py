"""Requests to the Kubernetes API, in raw JSON."""

from __future__ import annotations

import json
import re
import ssl
import sys
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from .._base import gate
from .._base.clock import uptime
from .._base.data import Json, dig
from .._base.errors import Failure, Transient, root_cause
from .._model.kubernetes.meta import API_VERSIONS
from .access import Access

_CLUSTER_WIDE = ("Namespace", "Node", "StorageClass")
_QUESTIONS = ("/selfsubjectaccessreviews", "/selfsubjectreviews")
_RETRYABLE = (429, 500, 502, 503, 504)
_TIMEOUT = urllib3.Timeout(connect=5, read=15)
# An API server that has answered is probably restarting; one that never has is probably the wrong one.
_RETRY_SECONDS, _FIRST_RETRY_SECONDS = 90, 2
# A write is decided on what was seen just before, under a lock that may since have lapsed.
_WRITE_RETRY_SECONDS = 2
# Comes in place of a log, with status 200, while a pod's status still names a container that is gone.
_CLEARED_AWAY = "unable to retrieve container logs"
_LOG_PAUSES = (0, 1, 2, 4)


class ApiError(Failure):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_unauthorised(self) -> bool:
        """Admission refuses with 403 too, but only a lack of rights names the user."""
        return self.status == HTTPStatus.FORBIDDEN and 'User "' in str(self)


class Kube:
    def __init__(self, access: Access, namespace: str) -> None:
        # The kubernetes library admits version 1, so pip may have left one in place.
        if not hasattr(urllib3, "HTTPHeaderDict"):
            raise Failure(f"The library urllib3 is too old. Run: {sys.executable} -m pip install 'urllib3>=2.0.2'")
        self.access, self.namespace = access, namespace
        self._clock_offset: float | None = None
        self._pools: dict[ssl.SSLContext, urllib3.PoolManager] = {}

    def now(self) -> datetime:
        """The API server's clock, which all control hosts share."""
        return datetime.fromtimestamp(time.time() + (self._clock_offset or 0), UTC)

    def url(self, kind: str, name: str = "", namespace: str | None = None) -> str:
        version = API_VERSIONS[kind]
        scope = "" if kind in _CLUSTER_WIDE else f"/namespaces/{namespace or self.namespace}"
        path = f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural(kind)}/{quote(name, safe='')}"
        return self.access.server + path.rstrip("/")

    def get(self, kind: str, name: str) -> Json | None:
        try:
            return self.call("GET", self.url(kind, name))
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def select(self, kind: str, labels: Mapping[str, str] | None = None, fields: str = "") -> list[Json]:
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        listing = self.call("GET", self.url(kind), {"labelSelector": selector, "fieldSelector": fields})
        return [{"apiVersion": API_VERSIONS[kind], "kind": kind, **item} for item in listing["items"] or []]

    def everywhere(self, kind: str) -> list[Json] | None:
        """In all namespaces. None if this account may not look there."""
        try:
            listing = self.call("GET", self.url(kind).replace(f"/namespaces/{self.namespace}/", "/"))
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                return None
            raise
        return listing["items"] or []

    def log(self, pod: str, container: str, lines: int, previous: bool = False, patient: bool = True) -> str:
        """Its end. A kubelet that does not answer causes a 500, which only the patient sit out."""
        query = {"container": container, "tailLines": lines} | ({"previous": "true"} if previous else {})
        retried = _RETRYABLE if patient else (HTTPStatus.TOO_MANY_REQUESTS,)
        for pause in _LOG_PAUSES if patient else _LOG_PAUSES[:1]:
            time.sleep(pause)
            log = self.send("GET", f"{self.url('Pod', pod)}/log", query, retried=retried).decode(errors="replace")
            if not log.startswith(_CLEARED_AWAY):
                return log
        raise ApiError(HTTPStatus.NOT_FOUND, "the kubelet has cleared that container away")

    def call(
        self, method: str, url: str, query: Json | None = None, body: Any = None, media: str = "application/json"
    ) -> Json:
        answer = self.send(method, url, query, body, media)
        try:
            parsed: Json = json.loads(answer)
        except ValueError as error:
            raise Failure(f"{self.access.server} does not answer as a Kubernetes API server does.") from error
        return parsed

    def send(
        self,
        method: str,
        url: str,
        query: Json | None = None,
        body: Any = None,
        media: str = "",
        retried: tuple[int, ...] = _RETRYABLE,
    ) -> bytes:
        rehearsed = (query or {}).get("dryRun") or dig(body, "dryRun")
        stores = method != "GET" and not rehearsed and not url.endswith(_QUESTIONS)
        url += "?" + urlencode({key: value for key, value in (query or {}).items() if value})
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        started, pause, renewed = uptime(), 0.1, False
        while True:
            credential = self.access.login.credential()
            if stores:  # After the login, which can take long.
                gate.before_write()
            # Kubernetes reads UTF-8, and the library writes Latin-1.
            pairs = [(name, value.encode().decode("latin-1")) for name, value in self.access.headers(credential)]
            headers = urllib3.HTTPHeaderDict([*pairs, ("Accept", "application/json, */*")])
            headers.extend({"Content-Type": media} if data else {})
            try:
                pool, sent = self._pool(credential.tls), uptime()
                response = pool.request(method, url, body=data, headers=headers, timeout=_TIMEOUT, retries=False)
            except urllib3.exceptions.HTTPError as error:
                where = self.access.server + self.access.route
                problem: Failure = Failure(f"Cannot reach the Kubernetes API at {where}: {root_cause(error)}")
            else:
                if date := response.headers.get("Date"):
                    self._set_clock(parsedate_to_datetime(date).timestamp(), uptime() - sent)
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    return response.data
                if response.status == HTTPStatus.UNAUTHORIZED and not renewed and self.access.login.discard(credential):
                    renewed = True
                    continue
                problem = self._refusal(response.status, response.data)
                # A list with two entries of one key is answered with 500, as if the server were at fault.
                if response.status not in retried or "failed to create typed patch object" in str(problem):
                    raise problem
            if method == "GET" and uptime() - started > (
                _FIRST_RETRY_SECONDS if self._clock_offset is None else _RETRY_SECONDS
            ):
                raise problem
            time.sleep(pause := min(pause * 2, 2))
            if method != "GET" and uptime() - started > _WRITE_RETRY_SECONDS:  # The sleep may have lasted longer.
                raise Transient(str(problem))

    def _set_clock(self, date: float, seconds_taken: float) -> None:
        """A reply was dated, to the second, at some time on its way. So a slow one must not put the clock back."""
        least = date - time.time()
        most = least + 1 + seconds_taken
        self._clock_offset = min(max(least + 0.5 if self._clock_offset is None else self._clock_offset, least), most)

    def _pool(self, tls: ssl.SSLContext) -> urllib3.PoolManager:
        """A renewed client certificate needs new connections."""
        if tls not in self._pools:
            access = self.access
            settings: Json = {"ssl_context": tls, "cert_reqs": tls.verify_mode, "maxsize": 16}
            if access.tls_server_name and access.server.startswith("https://"):
                settings["server_hostname"] = access.tls_server_name
            if tls.verify_mode == ssl.CERT_NONE:
                urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            self._pools[tls] = access.proxy.pool(settings) if access.proxy else urllib3.PoolManager(**settings)
        return self._pools[tls]

    def _refusal(self, status: int, body: bytes) -> ApiError:
        if status == HTTPStatus.UNAUTHORIZED:
            return ApiError(
                status,
                f"The Kubernetes API at {self.access.server} refused the credentials (401 Unauthorized). "
                "The token or client certificate is wrong or has expired.",
            )
        try:
            message = json.loads(body)["message"]
        except (ValueError, KeyError, TypeError):
            message = f"status {status} from {self.access.server}"
        return ApiError(status, f"Kubernetes refused: {message}")


def plural(kind: str) -> str:
    if kind == "MongoDBCommunity":
        return kind.lower()
    return re.sub("ys$", "ies", kind.lower() + ("es" if kind.endswith("s") else "s"))

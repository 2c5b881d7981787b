"""Requests to the Atlas Administration API."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Callable
from http import HTTPStatus

import requests
from requests.auth import AuthBase, HTTPDigestAuth

from .._base import gate
from .._base.data import Json, dig
from .._base.errors import Failure, Transient, root_cause
from .._engine.deadlines import Deadline
from .access import Login, Site

_TIMEOUT = (10, 60)
_PAGE = 500
_RETRYABLE = (429, 500, 502, 503, 504)
# An address that has never answered is probably the wrong one.
_RETRY_SECONDS, _FIRST_RETRY_SECONDS = 300, 2
_ADVICE = {
    "CANNOT_PAUSE_RECENTLY_RESUMED_CLUSTER": "The cluster is running. Run again in an hour to pause it.",
}


class AtlasError(Failure):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class _Bearer(AuthBase):
    def __init__(self, token: str, seconds: float) -> None:
        self._token, self.renew_at = token, time.monotonic() + seconds * 0.9

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class Atlas:
    def __init__(self, site: Site, login: Login, timeout: int, say: Callable[[str], None]) -> None:
        self._site, self._login, self._say = site, login, say
        self._retry_seconds, self._answered = min(timeout, _RETRY_SECONDS), False
        self._timeouts = (min(timeout, _TIMEOUT[0]), min(timeout, _TIMEOUT[1]))
        self._digest = HTTPDigestAuth(login.name, login.secret)
        self._bearer: _Bearer | None = None
        self._http = requests.Session()
        self._http.trust_env = not site.loopback
        self._http.headers["User-Agent"] = "operatorless.mongodb"

    def call(self, method: str, path: str, version: str, body: Json | None = None, query: Json | None = None) -> Json:
        """Raises Transient where a later try may work. A write may then have been carried out, or not."""
        media, url = f"application/vnd.atlas.{version}+json", f"{self._site.url}/api/atlas/v2/{path}"
        headers = {"Accept": media} | ({} if body is None else {"Content-Type": media})
        request = requests.Request(method, url, headers, json=body, params=query)
        response = self._send(request, self._authentication, repeatable=method == "GET")
        if response.status_code == HTTPStatus.UNAUTHORIZED and self._bearer:
            self._bearer = None
            response = self._send(request, self._authentication, repeatable=method == "GET")
        if response.status_code >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._refusal(response, f"{method} {path}")
        return self._parsed(response) if method == "GET" else {}

    def pages(self, path: str, version: str) -> list[Json]:
        """Follows the page numbers and not the links, which would take the credentials wherever they point."""
        found: list[Json] = []
        deadline = Deadline(self._retry_seconds)
        for number in itertools.count(1):
            if deadline.expired:
                raise Failure(f"Gave up after {deadline.seconds} s and {number - 1} pages of {path}, which has no end.")
            page = self.call("GET", path, version, query={"pageNum": number, "itemsPerPage": _PAGE})
            found += page["results"]
            if not page["results"] or all(link.get("rel") != "next" for link in page.get("links", [])):
                break
        return found

    def _authentication(self) -> AuthBase:
        if not self._login.oauth:
            return self._digest
        if self._bearer is None or time.monotonic() > self._bearer.renew_at:
            url, form = f"{self._site.url}/api/oauth/token", {"grant_type": "client_credentials"}
            request = requests.Request("POST", url, {"Accept": "application/json"}, data=form)
            basic = requests.auth.HTTPBasicAuth(self._login.name, self._login.secret)
            response = self._send(request, lambda: basic, repeatable=True)
            if response.status_code != HTTPStatus.OK:
                raise self._refusal(response, "a token")
            grant = self._parsed(response)
            if not isinstance(grant.get("access_token"), str):
                raise Failure(f"{self._site.url} does not answer as Atlas does: it sent no token.")
            self._bearer = _Bearer(grant["access_token"], float(grant.get("expires_in", 3600)))
        return self._bearer

    def _send(self, request: requests.Request, auth: Callable[[], AuthBase], repeatable: bool) -> requests.Response:
        started, pause = time.monotonic(), 0.1
        while True:
            request.auth, asked = auth(), 0
            prepared = self._http.prepare_request(request)
            settings = self._http.merge_environment_settings(prepared.url, {}, None, None, None)
            if not repeatable:
                gate.before_write()
            try:
                response = self._http.send(prepared, timeout=self._timeouts, allow_redirects=False, **settings)
            except requests.RequestException as error:
                problem, harmless = f"Cannot reach Atlas at {self._site.url}: {root_cause(error)}.", False
            else:
                self._answered = True
                if response.status_code not in _RETRYABLE:
                    return response
                problem = str(self._refusal(response, "a request"))
                # Atlas has not acted on this one. After any other, nobody knows.
                harmless = response.status_code == HTTPStatus.TOO_MANY_REQUESTS
                header = response.headers.get("Retry-After", "")
                asked = int(header) if header.isdecimal() else 0
            if not (repeatable or harmless):
                raise Transient(problem)
            # Hosts that share a rate limit should not all come back at once.
            pause = min(pause * 2, 30)
            delay = max(asked, pause * random.uniform(0.75, 1))
            spent = time.monotonic() - started
            if spent + delay > (self._retry_seconds if self._answered else _FIRST_RETRY_SECONDS):
                wish = f" It asks for a pause of {asked} s." if asked else ""
                raise Transient(f"{problem}{wish} Gave up after {spent:.0f} s. It is safe to run again.")
            if delay >= 1:
                self._say(f"trying again in {delay:.0f} s. {problem}")
            time.sleep(delay)

    def _parsed(self, response: requests.Response) -> Json:
        parsed = _json(response)
        if not parsed:
            raise Failure(f"{self._site.url} does not answer as Atlas does. Check mongodb_atlas_base_url.")
        return parsed

    def _refusal(self, response: requests.Response, what: str) -> AtlasError:
        status, error = response.status_code, _json(response)
        code = str(error.get("errorCode") or error.get("error") or response.reason)
        violations = dig(error, "badRequestDetail", "fields", default=[])
        details = [error.get("detail"), *(f"{item['field']}: {item['description']}" for item in violations)]
        advice = _ADVICE.get(code)
        if status == HTTPStatus.UNAUTHORIZED:
            advice = f"Check {self._login.source}: they are wrong, have expired, or have no role in this project."
        elif status == HTTPStatus.FORBIDDEN:
            advice = "Check the roles of the credentials, and that this host is on their access list."
        # In case a detail quotes the key.
        detail = " ".join(filter(None, details)).replace(self._login.secret, "***").replace(self._login.name, "***")
        parts = (f"Atlas at {self._site.url} refused {what} ({status} {code}).", detail, advice)
        return AtlasError(code, " ".join(filter(None, parts)))


def _json(response: requests.Response) -> Json:
    try:
        parsed = response.json()
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}

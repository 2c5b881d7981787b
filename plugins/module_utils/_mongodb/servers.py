"""A cluster's MongoDB servers, each behind its own tunnel."""

from __future__ import annotations

import ssl
import tempfile
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from functools import partial

from cryptography import x509

from .._base.data import Json, name_of
from .._base.errors import Failure, Refusal, Transient
from .._base.threads import side_by_side
from .._kubernetes.client import Kube
from .._kubernetes.routes import PortForward, Relay
from .._kubernetes.tunnel import Tunnel
from .._model.cluster import Cluster
from .._model.component import Component
from .._model.kubernetes import pods
from .._model.kubernetes.objects import Objects
from .._model.kubernetes.pods import component_pods
from .._model.kubernetes.secrets import keys_of, secret_value
from .._model.reports import Report, Reports, State, current_primary
from .._model.spec import EXTERNAL, MANAGER_USER
from . import inspect
from .external import ask_external, heard_of, hearsay
from .server import Disconnected, Login, LoginRefused, Server

# OpenSSL's X509_V_FLAG_NO_CHECK_TIME. A server whose certificate has expired must be reached to be given a new one.
_IGNORE_DATES = 0x200000


def trusting(ca: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _IGNORE_DATES
    context.load_verify_locations(cadata=ca.encode("ascii", "ignore").decode())
    return context


def present(context: ssl.SSLContext, pem: str) -> None:
    with tempfile.NamedTemporaryFile("w") as file:  # OpenSSL reads keys from files only.
        file.write(pem)
        file.flush()
        context.load_cert_chain(file.name, password="")


def _life(pod: Json) -> str:
    return f"{pod['metadata']['uid']} {[status['restartCount'] for status in pods.statuses(pod)]}"


class Servers:
    def __init__(self, kube: Kube, cluster: Cluster) -> None:
        self._kube, self._cluster = kube, cluster
        self._open: dict[tuple[str, bool], tuple[str, Tunnel, Server]] = {}
        self._secrets: dict[str, Json] = {}
        self.as_monitor = False  # For an account that may read that user's Secret alone.
        self._may_exec: bool | None = None

    def reports(
        self, objects: Objects, components: Collection[Component], thorough: bool = False
    ) -> dict[str, Reports]:
        running = [
            (component, pod)
            for component in components
            for pod in component_pods(objects, self._cluster, component).values()
            if pods.server_runs(pod)
        ]
        if running:
            self._tls(running[0][1])
            self._member_login(running[0][1])
        found: dict[str, Reports] = {component.name: {} for component in components}
        answers = side_by_side(lambda pair: self._report(pair[0], pair[1], thorough), running)
        for (component, pod), answer in zip(running, answers, strict=True):
            found[component.name][name_of(pod)] = Report(detail=str(answer)) if isinstance(answer, Failure) else answer
        # One member that turns us away is a broken member. If all do, no waiting will help.
        if answers and all(isinstance(answer, Failure) for answer in answers):
            raise Failure(str(answers[0]))
        for component in components:
            ours = found[component.name]
            # It learns of the monitor's password only after its delay.
            for name in (name for name in component.delayed if self.as_monitor and name in ours):
                ours[name] = ours[name] if ours[name].serving else heard_of(component.address(name), ours) or ours[name]
            if component.spans and found[component.name]:
                found[component.name] |= self._external(objects, component, found[component.name], thorough)
        return found

    def reaches(self, member: str | None) -> bool:
        """An external member may be known only by what ours say of it."""
        return (member, False) in self._open

    def member(self, component: Component, pod: str) -> Server:
        """One that the latest reports reached."""
        if not self.reaches(pod):
            raise Transient(f"{pod} of {component.service} does not answer")
        return self._open[pod, False][2]

    def primary(self, objects: Objects, component: Component) -> Server:
        pod = current_primary(self.reports(objects, [component])[component.name])
        if pod is None:
            raise Transient(f"{component.service} has no primary. See what its members say with cluster_info.")
        return self.member(component, pod)

    def router(self, objects: Objects) -> Server:
        """Logged in as the managing user, since mongos refuses the keyfile's."""
        component, obstacle = self._cluster.entrance, "none is running"
        for pod in self.running(objects, component):
            try:
                return self.managing(component, pod)
            except Transient as error:
                obstacle = str(error)
        raise Transient(f"no router of {component.service} answers: {obstacle}")

    def entrance(self, objects: Objects) -> Server:
        """A router, or the primary of a cluster that has none."""
        return self.router(objects) if self._cluster.sharded else self.primary(objects, self._cluster.home)

    def running(self, objects: Objects, component: Component) -> list[Json]:
        return list(filter(pods.server_runs, component_pods(objects, self._cluster, component).values()))

    def managing(self, component: Component, pod: Json) -> Server:
        """A member or a router, with every right."""
        secret, router = self._cluster.manager_secret, not component.is_replset
        login = (
            Login(MANAGER_USER, "admin", secret_value(self._secret(secret, "password"), "password"), secret)
            if router
            else self._system_login(pod)
        )
        try:
            server = self._connect(component, pod, login, managing=router)
            server.run({"ping": 1})
        except Failure:
            self._drop((name_of(pod), router))
            raise
        return server

    def try_key(self, component: Component, pod: Json, key: str) -> None:
        with closing(self._tunnel(component, pod)) as tunnel:
            login = Login("__system", "local", key, self._cluster.keyfile_secret)
            with closing(Server(name_of(pod), tunnel.port, login)) as server:
                server.run({"ping": 1})

    def certificate(self, component: Component, pod: Json) -> str:
        """The one that it serves now. An open connection keeps the one that it began with."""
        with closing(self._tunnel(component, pod)) as tunnel:
            if held := self._open.get((name_of(pod), False)):
                held[1].certificate = tunnel.certificate
            return tunnel.certificate

    def forget_secrets(self) -> None:
        """Connections that are open stay logged in."""
        self._secrets = {}

    def switch_to(self, cluster: Cluster) -> None:
        """For one whose layout may only just have been recorded."""
        self.close()
        self._cluster, self._secrets = cluster, {}

    def close(self) -> None:
        side_by_side(self._drop, list(self._open))

    def _report(self, component: Component, pod: Json, thorough: bool) -> Report | Failure:
        try:
            if component.is_replset:
                report = self._member_report(component, pod, thorough)
            else:
                report = inspect.router_report(self._connect(component, pod, None))
            return replace(report, certificate=self._open[name_of(pod), False][1].certificate)
        except Transient as error:
            if isinstance(error, Disconnected):
                self._drop((name_of(pod), False))
            return Report(detail=str(error))
        except Failure as error:
            return error

    def _external(self, objects: Objects, component: Component, ours: Reports, thorough: bool) -> Reports:
        if self._may_exec is None:
            self._may_exec = not self.as_monitor and objects.may_exec()
        if not self._may_exec:
            return hearsay(component, ours)
        running = self.running(objects, component)
        # A rollout comes to the primary and the first pod last.
        relay = min(running, key=lambda pod: (ours[name_of(pod)].state is State.SILENT, name_of(pod)))
        return ask_external(component, ours, partial(self._external_report, relay, thorough), thorough)

    def _external_report(self, relay: Json, thorough: bool, address: str) -> Report:
        key = (address, False)
        try:
            if key not in self._open or self._open[key][0] != _life(relay):
                self._drop(key)
                route = Relay(self._kube, name_of(relay), pods.server_container(relay)["name"], address)
                tls = self._tls(relay, as_member=True) if self._cluster.tls.between_members else None
                tunnel = Tunnel(route, tls, route.hostname)
                self._open[key] = (_life(relay), tunnel, Server(address, tunnel.port, self._system_login(relay)))
            return inspect.member_report(self._open[key][2], thorough)
        except Failure as error:
            self._drop(key)
            return Report(detail=str(error))

    def _member_report(self, component: Component, pod: Json, thorough: bool) -> Report:
        try:
            encrypts = bool(self._cluster.encryption or self._cluster.existing.encryption)
            return inspect.member_report(self._connect(component, pod, self._member_login(pod)), thorough, encrypts)
        except LoginRefused:
            self._drop((name_of(pod), False))
            if self.as_monitor and (report := inspect.arbiter_report(self._connect(component, pod, None))):
                return report
            raise

    def _connect(self, component: Component, pod: Json, login: Login | None, managing: bool = False) -> Server:
        name = name_of(pod)
        life, key = _life(pod), (name, managing)
        if key not in self._open or self._open[key][0] != life:
            self._drop(key)
            tunnel = self._tunnel(component, pod)
            self._open[key] = (life, tunnel, Server(name, tunnel.port, login))
        return self._open[key][2]

    def _tunnel(self, component: Component, pod: Json) -> Tunnel:
        route = PortForward(self._kube, name_of(pod), component.port)
        return Tunnel(route, self._tls(pod), component.hostname(name_of(pod)))

    def _drop(self, key: tuple[str, bool]) -> None:
        if held := self._open.pop(key, None):
            _life, tunnel, server = held
            server.close()
            tunnel.close()

    def _member_login(self, pod: Json) -> Login:
        if not self.as_monitor:
            return self._system_login(pod)
        secret = self._cluster.connection_secret("monitor")
        password = secret_value(self._secret(secret, "password"), "password")
        return Login(self._cluster.standing_name("monitor"), "admin", password, secret)

    def _system_login(self, pod: Json) -> Login:
        """Members log in to each other so. It works before initiate, on arbiters, and with no users at all."""
        if pods.cluster_auth_mode(pod) == "x509":
            return Login("", EXTERNAL, "", pods.tls_secret(pod, pods.CLUSTER_TLS_VOLUME) or pods.tls_secret(pod))
        secret = self._cluster.keyfile_secret
        return Login(
            "__system",
            "local",
            keys_of(self._cluster, self._secret(secret, self._cluster.layout.keyfile_key))[0],
            secret,
        )

    def _tls(self, pod: Json, as_member: bool = False) -> ssl.SSLContext | None:
        if not pods.tls_secret(pod):
            return None
        # The copy that clients are given: it is there even while the server's own Secret is being replaced.
        secret = self._cluster.connection_secret("monitor" if self.as_monitor else "admin")
        context = trusting(secret_value(self._secret(secret, "ca.crt"), "ca.crt"))
        by_certificate = pods.cluster_auth_mode(pod) == "x509" and not self.as_monitor
        # Only where it is needed, because a server turns away one that has expired.
        if by_certificate or as_member or pods.requires_certificate(pod):
            held = self._monitors_pair(secret) if self.as_monitor else self._members_pair(pod)
            try:
                present(context, "\n".join(secret_value(held, key) for key in ("tls.key", "tls.crt")))
            except ssl.SSLError as error:
                raise Refusal(
                    f"The servers want to see a certificate, and the one in Secret {name_of(held)} cannot be "
                    "used: tls.key must be the unencrypted key of tls.crt. Mend that Secret."
                ) from error
        return context

    def _members_pair(self, pod: Json) -> Json:
        """The deployed one, unless it has expired since the pod took up a renewed one."""
        if own := pods.tls_secret(pod, pods.CLUSTER_TLS_VOLUME):
            return self._secret(own, "tls.key")
        deployed = self._secret(pods.tls_secret(pod), "tls.key")
        end = x509.load_pem_x509_certificate(secret_value(deployed, "tls.crt").encode()).not_valid_after_utc
        renewed = pods.tls_secret(pod, "mongodb-renewed") if (end - self._kube.now()).total_seconds() < 60 else ""
        return self._secret(renewed, "tls.key") if renewed else deployed

    def _monitors_pair(self, secret: str) -> Json:
        if not secret_value(held := self._secret(secret, "ca.crt"), "tls.key"):
            raise Refusal(
                f"The servers require a client certificate, and Secret {secret} has none, because only the generated "
                "CA signs them. Use an account that may read the cluster's Secrets."
            )
        return held

    def _secret(self, name: str, key: str) -> Json:
        if name not in self._secrets:
            self._secrets[name] = self._kube.get("Secret", name) or {}
        if secret_value(self._secrets[name], key):
            return self._secrets[name]
        raise Refusal(
            f"Secret {name} is missing or lacks the key {key}, and the running members cannot be reached "
            "without it. New credentials are never generated over existing data: restore the Secret. "
            "If it is gone for good, run the recover playbook with mongodb_recover=credentials."
        )

"""`mongodb_tls`."""

from __future__ import annotations

import ipaddress
from typing import Any

from ..._base import values
from ..._base.data import Json
from ..._base.errors import InputError
from ..._base.pod_options import CONTAINER_OPTIONS
from ..._model.spec import TLS_MODES, Tls

MODES_FOR_X509 = ("preferTLS", "requireTLS")


@values.accepts(like=values.text)
def certificate_name(value: Any, path: str) -> str:
    name = values.text(value, path).strip()
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        values.dns_name(name.lower().removeprefix("*."), path)
        return name.lower()


tls_options = values.options(
    {
        "mode": values.choice(*TLS_MODES),
        "secret_name": values.dns_name,
        "cluster_secret_name": values.dns_name,
        "extra_names": values.words(certificate_name),
        "issuer_ref": values.options(dict.fromkeys(("name", "kind", "group"), values.text), required=["name"]),
        "duration": values.duration,
        "trust_delay": values.integer(0, 86400),
        "member_auth": values.choice("keyfile", "x509"),
        "client_certificates": values.choice("optional", "required"),
        "auto_reload": values.switch(CONTAINER_OPTIONS),
    }
)


def build_tls(cluster: str, options: Json) -> Tls:
    issuer, own = options.get("issuer_ref"), options.get("secret_name")
    given = [key for key in ("secret_name", "extra_names", "issuer_ref", "duration") if options.get(key)]
    if options.get("mode") == "disabled" and given:
        raise InputError("mongodb_tls", f"{' and '.join(given)} can have no effect while the mode is disabled.")
    if own and not issuer and options.get("extra_names"):
        raise InputError("mongodb_tls.extra_names", "names cannot be added to the certificate in secret_name.")
    if own and not issuer and "duration" in options:
        raise InputError("mongodb_tls.duration", "whoever issues the certificate in secret_name decides that.")
    mode, x509 = options.get("mode", "requireTLS"), options.get("member_auth") == "x509"
    required = options.get("client_certificates") == "required"
    if x509 and mode not in MODES_FOR_X509:
        raise InputError("mongodb_tls.member_auth", f"x509 needs the mode {' or '.join(MODES_FOR_X509)}.")
    if required and mode != "requireTLS":
        raise InputError("mongodb_tls.client_certificates", f"with {mode}, clients could connect without TLS instead.")
    if options.get("auto_reload") is not None and not (own or issuer):
        raise InputError(
            "mongodb_tls.auto_reload", "it needs secret_name or issuer_ref. Only deploy renews a generated certificate."
        )
    if "cluster_secret_name" in options and (not (own or issuer) or options.get("auto_reload") is not None):
        raise InputError("mongodb_tls.cluster_secret_name", "it needs secret_name or issuer_ref, and no auto_reload.")
    return Tls(
        mode=mode,
        secret_name=own or (f"{cluster}-mongodb-issued" if issuer else None),
        extra_names=tuple(options.get("extra_names", ())),
        issuer=issuer,
        seconds=options.get("duration"),
        trust_delay=options.get("trust_delay", 0),
        cluster_auth_mode="x509" if x509 else "keyFile",
        requires_client_certificates=required,
        auto_reload=options.get("auto_reload"),
        cluster_secret_name=options.get("cluster_secret_name", ""),
    )

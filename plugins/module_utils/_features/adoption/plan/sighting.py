"""How a server that somebody else started is running."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...._base.data import Json, dig, merged, name_of, without_nulls
from ...._model.reports import Accounts, Report, Sharding
from ...members.spec.configuration import nested, port
from ...tls.manifests.certificates import KeyPair

KEYFILE, ENCRYPTION_KEY = "security.keyFile", "security.encryptionKeyFile"
SERVED, CA = "net.tls.certificateKeyFile", "net.tls.CAFile"
PRESENTED, CLUSTER_CA = "net.tls.clusterFile", "net.tls.clusterCAFile"
FILES = (KEYFILE, ENCRYPTION_KEY, SERVED, CA, PRESENTED, CLUSTER_CA)

_TLS_VALUES = ("mode", "certificateKeyFile", "CAFile", "clusterFile", "clusterCAFile", "disabledProtocols")
_TLS_SWITCHES = ("allowInvalidCertificates", "allowInvalidHostnames", "allowConnectionsWithoutCertificates")
# Enough to log in to a member, which then tells the rest itself, and all that Percona gives a router.
_FLAGS = {
    **{"config": "config", "f": "config", "port": "net.port", "keyfile": KEYFILE, "sslpemkeyfile": SERVED},
    **{"clusterauthmode": "security.clusterAuthMode", "encryptionkeyfile": ENCRYPTION_KEY},
    **{
        f"{prefix}{name.lower()}": f"net.tls.{name}"
        for prefix in ("tls", "ssl")
        for name in _TLS_VALUES + _TLS_SWITCHES
    },
}


@dataclass(frozen=True, repr=False)
class Sighting:
    pod: Json
    container: Json
    program: str  # "mongod" or "mongos".
    executable: str
    user: int
    group: int
    options: Json  # As in a configuration file.
    files: dict[str, str]  # What they hold, by the setting that names each.
    data_path: str = ""  # With no link in it.
    mount_points: Sequence[str] = ()
    links: Sequence[str] = ()  # In the data's folder.
    report: Report = field(default_factory=Report)
    # From a primary or a standalone.
    accounts: Accounts | None = None
    sharding: Sharding | None = None
    busy: str = ""  # What PBM is doing.

    @property
    def name(self) -> str:
        return name_of(self.pod)

    def setting(self, path: str) -> str:
        return str(dig(self.options, *path.split("."), default=""))

    @property
    def port(self) -> int:
        return int(port(self.options))

    @property
    def set_name(self) -> str:
        return (self.setting("replication.replSetName") or self.setting("replication.replSet")).partition("/")[0]

    @property
    def tls_mode(self) -> str:
        return self.setting("net.tls.mode") or "disabled"

    @property
    def auth_mode(self) -> str:
        return self.setting("security.clusterAuthMode") or "keyFile"

    @property
    def requires_certificate(self) -> bool:
        """Of those that connect with TLS."""
        return CA in self.files and not dig(self.options, "net", "tls", "allowConnectionsWithoutCertificates")

    @property
    def data_mount(self) -> tuple[str, str] | None:
        """The volume that holds its data, and the folder within it."""
        # By the kernel, since an image's own VOLUME can lie on top of a claim.
        path = self.data_path
        point = max((one for one in self.mount_points if is_within(path, one)), key=len, default="")
        mounts = (
            one for one in self.container.get("volumeMounts", []) if posixpath.normpath(one["mountPath"]) == point
        )
        if not (mount := next(mounts, None)) or "subPathExpr" in mount:
            return None
        folder = posixpath.join(mount.get("subPath", ""), posixpath.relpath(path, mount["mountPath"]))
        return mount["name"], "" if posixpath.normpath(folder) == "." else posixpath.normpath(folder)


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def flag_options(arguments: Sequence[str]) -> Json:
    found: Json = {}
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        flag, equals, value = argument.lstrip("-").partition("=")
        if argument.startswith("-") and (setting := _FLAGS.get(flag.lower())):
            found[setting] = True if setting.endswith(_TLS_SWITCHES) else value if equals else following
    return nested(found, "")


def modern(options: Json) -> Json:
    """With `net.tls` for `net.ssl`."""
    old = dig(options, "net", "ssl", default={})
    renamed = {key.replace("PEMKeyFile", "certificateKeyFile"): value for key, value in old.items()}
    tls = renamed | dig(options, "net", "tls", default={})
    tls |= {"mode": tls["mode"].replace("SSL", "TLS")} if "mode" in tls else {}
    result: Json = without_nulls(merged(options, {"net": {"ssl": None, "tls": tls or None}}))
    return result


def pair_in(pem: str) -> KeyPair:
    def blocks(kind: str) -> str:
        return "".join(f"{found}\n" for found in re.findall(rf"(?s)-----BEGIN {kind}-----.*?-----END {kind}-----", pem))

    return KeyPair(blocks("CERTIFICATE"), blocks("(?:[A-Z]+ )?PRIVATE KEY"))

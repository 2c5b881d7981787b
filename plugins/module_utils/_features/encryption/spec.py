"""`mongodb_encryption`."""

from __future__ import annotations

from ..._base import values
from ..._base.data import Json, dig
from ..._base.errors import InputError
from ..._model.cluster import Cluster
from ..._model.spec import KeySource

ENCRYPTION_SETTINGS = ("enableEncryption", "encryptionKeyFile", "encryptionCipherMode", "vault", "kmip")

_vault = values.options(
    {
        "server_name": values.matching(r"[A-Za-z0-9][-A-Za-z0-9.]*", 253, "characters of a host's name, with no port"),
        "port": values.integer(1, 65535),
        "secret": values.matching(r"[-\w.]+(/[-\w.]+)*/data(/[-\w.]+)+/?", 512, "characters, as in secret/data/orders"),
        "token_secret_ref": values.key_reference,
        "ca_secret_ref": values.key_reference,
    },
    required=["server_name", "secret", "token_secret_ref"],
)
encryption_options = values.switch({"key_secret_ref": values.key_reference, "vault": _vault})


def generated_key(cluster: str) -> KeySource:
    return KeySource(f"{cluster}-mongodb-encryption-key", "encryption-key", generated=True)


def encrypts_by_configuration(cluster: Cluster) -> bool:
    groups = (group for component in cluster.replsets for group in component.groups)
    return any(values.is_on(dig(group.configuration, "security", "enableEncryption")) for group in groups)


def build_encryption(cluster: Cluster, options: Json) -> KeySource:
    for group in (group for component in cluster.replsets for group in component.groups):
        for setting in ENCRYPTION_SETTINGS:
            if dig(group.configuration, "security", setting) is not None:
                raise InputError(f"{group.path}.configuration.security.{setting}", "mongodb_encryption decides this.")
    if len(options) > 1:
        raise InputError("mongodb_encryption", "give key_secret_ref or vault, but not both.")
    if reference := options.get("key_secret_ref"):
        return KeySource(reference["name"], reference.get("key", "encryption-key"))
    if not (vault := options.get("vault")):
        return generated_key(cluster.name)
    token, ca = vault["token_secret_ref"], vault.get("ca_secret_ref", {})
    return KeySource(
        token["name"],
        token.get("key", "token"),
        vault_server=vault["server_name"],
        vault_port=vault.get("port", 8200),
        vault_path=vault["secret"].rstrip("/"),
        ca_secret=ca.get("name", ""),
        ca_key=ca.get("key", "ca.crt"),
    )

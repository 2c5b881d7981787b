"""What a member's pod needs for encryption at rest."""

from __future__ import annotations

import shlex

from ..._model.cluster import Cluster
from ..._model.component import Group, Kind
from ..._model.kubernetes.container import Mount
from ..._model.spec import KeySource

KEY_VOLUME, KEY_COPY = "mongodb-encryption", "/run/operatorless/encryption"
_DIR = "/etc/operatorless/encryption"

# mongod cannot encrypt or decrypt the data that it finds. So each volume says how it is to be opened, and a member
# that restarts before its turn to be refilled still starts. key.db is the keystore of Percona's server.
_CHOOSE = r"""if ENCRYPTS && [[ $("$1" --help) != *--enableEncryption* ]]; then
  fail 'This mongod cannot encrypt. mongodb_encryption needs Percona Server for MongoDB or MongoDB Enterprise.'
fi
if [[ ! -e /data/db/WiredTiger ]]; then
  rm -f /data/db/operatorless-encrypted
  rmdir /data/db/key.db 2>/dev/null || true
  if ENCRYPTS; then : >/data/db/operatorless-encrypted; fi
  sync /data/db
fi
if [[ -e /data/db/operatorless-encrypted || -e /data/db/key.db ]]; then
  # The server refuses a file that its group can read.
  (umask 077 && cat /etc/operatorless/encryption/secret >$private/encryption)
  set -- "$@" --enableEncryption FLAGS
fi
"""


def key_source(cluster: Cluster, group: Group) -> KeySource | None:
    """Also while encryption is being turned off. An arbiter holds no data."""
    holds_data = group.kind not in (Kind.ARBITER, Kind.MONGOS)
    return (cluster.encryption or cluster.existing.encryption) if holds_data else None


def choose_encryption(cluster: Cluster, source: KeySource) -> str:
    """A part of the server's start script."""
    flags = [f"--encryptionKeyFile={KEY_COPY}"]
    if source.vault_server:
        flags = [f"--vaultServerName={source.vault_server}", f"--vaultPort={source.vault_port}"]
        flags += [f"--vaultTokenFile={KEY_COPY}", *[f"--vaultServerCAFile={_DIR}/ca.crt"] * bool(source.ca_secret)]
        # One for each member: every new volume adds a version, and Vault keeps only the last ten of a secret.
        flags.append(f'--vaultSecret={shlex.quote(source.vault_path)}/"$HOSTNAME"')
    return _CHOOSE.replace("ENCRYPTS", str(bool(cluster.encryption)).lower()).replace("FLAGS", " ".join(flags))


def key_mount(source: KeySource) -> Mount:
    files = [
        (source.secret, source.key, "secret"),
        *[(source.ca_secret, source.ca_key, "ca.crt")] * bool(source.ca_secret),
    ]
    sources = [{"secret": {"name": name, "items": [{"key": key, "path": path}]}} for name, key, path in files]
    return KEY_VOLUME, _DIR, {"projected": {"sources": sources}}

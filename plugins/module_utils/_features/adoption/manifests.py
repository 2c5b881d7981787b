"""The Jobs that a standalone needs, since it has no second member to try anything on."""

from __future__ import annotations

from ..._base.data import Json, dig
from ..._model.cluster import Cluster
from ..members.manifests.job import member_job
from ..members.manifests.scripts import FIT_ALLOCATOR

_START = (
    "set -eu\n"
    + FIT_ALLOCATOR
    + r"""fit_allocator "$(</proc/sys/kernel/osrelease)" mongod
"""
)
TRY_IMAGE = _START + "mongod --version\n"
# A member's files hold its data as of a checkpoint, and a standalone does not replay the oplog after that.
# With `local` left, it would also expire no documents.
DROP_REPLICATION = (
    _START
    + r"""serve() {
  : >/tmp/log
  mongod --dbpath /data/db --bind_ip 127.0.0.1 --nounixsocket "$@" &>/tmp/log &
  server=$!
  await '"id":23016,'
}

await() {
  until [[ $(</tmp/log) == *"$1"* ]]; do
    kill -0 $server 2>/dev/null || return 1
    sleep 0.1
  done
}

trap '(($? == 0)) || tail --lines 20 /tmp/log' EXIT
[[ -e /data/db/WiredTiger ]]
if serve "$@" --setParameter recoverFromOplogAsStandalone=true --setParameter takeUnstableCheckpointOnShutdown=true
then
  kill $server && wait $server
else
  # It has no oplog.
  [[ $(</tmp/log) == *31364* ]]
fi
serve "$@"
# An OP_MSG of 59 bytes that holds {dropDatabase: 1, $db: "local"}.
exec 3<>/dev/tcp/127.0.0.1/27017
printf '\x3b\0\0\0\x01\0\0\0\0\0\0\0\xdd\x07\0\0\0\0\0\0\0%b' \
  '\x26\0\0\0\x10dropDatabase\0\x01\0\0\0\x02$db\0\x06\0\0\0local\0\0' >&3
await '"id":20336,'
kill $server && wait $server
"""
)


def image_trial(cluster: Cluster, node: str | None) -> Json:
    """It also pulls the image, before the clients have to wait for that."""
    return _job(cluster, "image", [TRY_IMAGE], {"nodeName": node}, [])


def replication_drop(cluster: Cluster) -> Json:
    group, layout = cluster.home.groups[0], cluster.layout
    storage = group.configuration.get("storage")
    flags = ["--directoryperdb"] if dig(storage, "directoryPerDB") else []
    flags += (
        ["--wiredTigerDirectoryForIndexes"] if dig(storage, "wiredTiger", "engineConfig", "directoryForIndexes") else []
    )
    volumes = [
        {"name": layout.claim_template, "persistentVolumeClaim": {"claimName": layout.claim_name(group.pods[0])}},
        {"name": "mongodb-tmp", "emptyDir": {}},
    ]
    mounts = [layout.data_mount, {"name": "mongodb-tmp", "mountPath": "/tmp"}]
    arguments = [DROP_REPLICATION, "-", "--wiredTigerCacheSizeGB=0.25", *flags]
    return _job(cluster, "standalone", arguments, {"volumes": volumes}, mounts)


def _job(cluster: Cluster, task: str, arguments: list[str], more: Json, mounts: list[Json]) -> Json:
    return member_job(cluster, f"adopt-{task}", task, arguments, more, mounts)

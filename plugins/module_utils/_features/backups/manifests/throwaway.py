"""A throwaway cluster: one pod, with a member for each replica set, that listens on its own loopback alone.

Its scripts and its key are in a Secret that its Job owns, and its claims belong to its pod, so all go with the Job.
"""

from __future__ import annotations

from ...._base.data import Json, dig, without_nulls
from ...._base.quantity import from_bytes, to_bytes
from ...._model.cluster import Cluster
from ...._model.component import Component, Part
from ...._model.kubernetes import meta
from ...._model.kubernetes.claims import claims_of, requested
from ...._model.kubernetes.container import Mount, container, mounts_of, volumes_of
from ...._model.kubernetes.objects import Objects
from ...._model.spec import MANAGER_USER, Backup, Store
from ...members.manifests.scripts import FIT_ALLOCATOR
from .agent import JobLogin, backup_container
from .jobs import one_off, read_only, running
from .scripts import ACCESS_DIR, FIRST_KEY, REQUEST_DIR, SCRIPTS_DIR, VOLUME_DIR

DRILL, REHEARSAL = "drill", "rehearsal"
COPY_CONTAINER, THROWAWAY_USER = "copy", "operatorless-throwaway"
ROUTER_PORT = 27017
IMPORT_FOLDER = "/tmp/backups"
KEEPER = ["bash", f"{SCRIPTS_DIR}/keeper.sh"]
_TARGET_DIR = "/etc/operatorless/target"
# mongod sizes its cache by the limit.
_RESOURCES = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "2Gi"}}

_KEEPER = (
    r"""#!/usr/bin/env bash
# usage: keeper.sh FUNCTION [ARGUMENT...]
set -euo pipefail

"""
    + FIT_ALLOCATOR
    + FIRST_KEY
    + r"""# A run calls this again and again. Once it stops, every container ends, and Kubernetes removes the Job.
attend() {
  touch /tmp/attended
}

# usage: idle [PID]
idle() {
  trap 'exit 0' TERM
  attend
  while (($(date +%s) - $(stat --format %Y /tmp/attended) < 90)); do
    if (($#)) && ! kill -0 "$1" 2>/dev/null; then exit 1; fi
    sleep 1 &
    wait $!
  done
}

serve() {
  local keyfile
  keyfile=$(mktemp)
  cat /etc/operatorless/backup/key >"$keyfile"
  if [[ $* == *--enableEncryption* ]]; then
    set -- "$@" --encryptionKeyFile "$(mktemp)"
    head --bytes 32 /dev/urandom | base64 >"${*: -1}"
  fi
  fit_allocator "$(</proc/sys/kernel/osrelease)" "$1"
  "$@" --bind_ip localhost --nounixsocket --keyFile "$keyfile" &
  idle $!
}

# usage: order NUMBER COMMAND...
# It outlives the connection that gave it, and one that is given twice runs once.
order() {
  local folder=/tmp/order-$1
  mkdir "$folder" 2>/dev/null || return 0
  : >"$folder/output"
  (
    set +e
    "${@:2}"
    echo $? >"$folder/ending" && mv "$folder/ending" "$folder/status"
  ) </dev/null >"$folder/output" 2>&1 &
}

# The order's exit status, or nothing while it runs, and then what it has said.
report() {
  local folder=/tmp/order-$1
  if cat "$folder/status" 2>/dev/null; then grep -a '^result: ' "$folder/output" || true; else echo; fi
  grep -av '^result: ' "$folder/output" | tail --lines 30 || true
}

# The bytes that this container's processes have read, and then the last warnings of PBM's agents.
activity() {
  local name bytes total=0
  while read -r name bytes; do
    if [[ $name == rchar: ]]; then total=$((total + bytes)); fi
  done < <(cat /proc/[0-9]*/io 2>/dev/null)
  echo $total
  grep -sE '^[^ ]+ [WE] ' /tmp/agents.log | tail --lines 3 || true
}

# usage: copy DATABASE COLLECTION [OPTION...]
copy() {
  local from=/tmp/from.yml to=/tmp/to.yml
  umask 077
  printf 'password: "%s"\n' "$(</etc/operatorless/backup/key)" >$from
  first_key /etc/operatorless/target/password >$to
  mongodump --config $from --uri "$COPY_FROM" --db="$1" ${2:+"--collection=$2"} --archive |
    mongorestore --config $to --uri "$COPY_TO" --archive --bypassDocumentValidation "${@:3}" 2>&1 |
    tee /tmp/copied
  # It reports success even where documents were refused.
  grep -aq ' 0 document(s) failed to restore' /tmp/copied
}

"$@"
"""
)


def ports(cluster: Cluster) -> dict[str, int]:
    return {component.name: port for port, component in enumerate(cluster.replsets, ROUTER_PORT + 1)}


def throwaway_files(backup: Backup, key: str) -> dict[str, str]:
    return {"keeper.sh": _KEEPER, "job.sh": backup.engine.script, "key": key}


def throwaway_job(
    objects: Objects, cluster: Cluster, backup: Backup, name: str, task: str, store: Store, copies: bool
) -> Json:
    """Only with `copies` has it the means to log in to the real cluster."""
    files = {"secret": {"secretName": name}}
    worker, volumes = _worker(cluster, backup, name, store)
    shared: list[Mount] = [("backup-scripts", SCRIPTS_DIR, files), ("backup-tmp", "/tmp", {"emptyDir": {}})]
    containers = []
    for index, component in enumerate(cluster.replsets):
        data: Mount = (f"data-{index}", "/data/db", _claim(objects, cluster, backup, component, task))
        made = _server(cluster, backup, component, f"mongod-{index}", _mongod(cluster, component))
        containers.append(made | {"volumeMounts": mounts_of([*shared, data], writable=data[0])})
        volumes += volumes_of([data])
    for routers in cluster.components_of(Part.MONGOS):
        home = f"{cluster.home.set_name}/localhost:{ports(cluster)[cluster.home.name]}"
        made = _server(cluster, backup, routers, "mongos", ["mongos", f"--port={ROUTER_PORT}", f"--configdb={home}"])
        containers.append(made | {"volumeMounts": mounts_of(shared)})
    if copies:
        made, target = _copier(cluster, backup)
        containers.append(made | {"volumeMounts": mounts_of([*shared, target])})
        volumes += volumes_of([target])
    spec = running(cluster, backup, task, without_nulls([*containers, worker]), volumes)
    # A restore, a way back and a copy may each take the whole time.
    spec |= {"activeDeadlineSeconds": 3 * backup.timeout}
    spec["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    return one_off(cluster, backup, name, spec, seconds_kept=0)


def _worker(cluster: Cluster, backup: Backup, name: str, store: Store) -> tuple[Json, list[Json]]:
    """It runs the engine's own script, on a storage that it cannot write to if that is a volume."""
    home, engine = cluster.home.name, backup.engine
    env = {"MONGODB_HOSTS": f"localhost:{ports(cluster)[home]}", "MONGODB_REPLSET": cluster.home.set_name}
    mounts: list[Mount] = [("backup-request", REQUEST_DIR, {"secret": {"secretName": name}})]
    if store.is_volume:
        mounts.append(("backup-source", VOLUME_DIR, read_only(store, backup.store)))
        folder = f"{VOLUME_DIR}/{store.folder}"
        env |= {"SOURCE_FOLDER": folder, "BACKUP_FOLDER": IMPORT_FOLDER if engine.has_agents else folder}
    user, source = (THROWAWAY_USER, "admin") if engine.has_agents else ("__system", "local")
    login = JobLogin(user, source, name, "key", tls=False, optional=False)
    values = {key: {"value": value} for key, value in env.items()}
    return backup_container(cluster, backup, {"secret": {"secretName": name}}, [*KEEPER, "idle"], values, mounts, login)


def _server(cluster: Cluster, backup: Backup, component: Component, name: str, command: list[str]) -> Json:
    given = component.groups[0].pod
    options: Json = {key: given[key] for key in ("image_pull_policy", "container_security_context") if key in given}
    options["resources"] = backup.throwaway.get("resources", _RESOURCES)
    return container(name, cluster.image, [*KEEPER, "serve", *command], {}, options)


def _mongod(cluster: Cluster, component: Component) -> list[str]:
    role = "--configsvr" if component.part is Part.CONFIG_SERVER else "--shardsvr"
    compressor = dig(component.groups[0].configuration, "storage", "wiredTiger", "collectionConfig", "blockCompressor")
    return [
        "mongod",
        *(f"--port={ports(cluster)[component.name]}", f"--replSet={component.set_name}", "--dbpath=/data/db"),
        *([role] if cluster.sharded else []),
        *([f"--wiredTigerCollectionBlockCompressor={compressor}"] if compressor else []),
        "--oplogSize=64",
        *(["--enableEncryption"] if cluster.encryption else []),  # With a key that goes with the pod.
        # Expired documents are a part of what the backup holds.
        "--setParameter=ttlMonitorEnabled=false",
    ]


def _claim(objects: Objects, cluster: Cluster, backup: Backup, component: Component, task: str) -> Json:
    """As large as the members' own, unless the inventory says otherwise."""
    storage = component.groups[0].storage
    sizes = [to_bytes(storage and storage.size), *map(requested, claims_of(objects, component).values())]
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": backup.throwaway.get("class", storage and storage.storage_class),
        "resources": {"requests": {"storage": backup.throwaway.get("size", from_bytes(max(sizes)))}},
    }
    template = {"metadata": {"labels": meta.backup_labels(cluster) | {meta.TASK: task}}, "spec": without_nulls(spec)}
    return {"ephemeral": {"volumeClaimTemplate": template}}


def _copier(cluster: Cluster, backup: Backup) -> tuple[Json, Mount]:
    """A router refuses the keyfile's user."""
    if cluster.sharded:
        login = JobLogin.by_password(cluster, MANAGER_USER, "admin", cluster.manager_secret)
        origin, target = f"{THROWAWAY_USER}@localhost:{ROUTER_PORT}/?authSource=admin", ""
    else:
        login = JobLogin.of_member(cluster)
        origin = f"__system@localhost:{ports(cluster)[cluster.home.name]}/?authSource=local"
        target = f"&replicaSet={cluster.home.set_name}"
    options = login.options.replace(ACCESS_DIR, _TARGET_DIR)
    env = {
        "COPY_FROM": {"value": f"mongodb://{origin}"},
        "COPY_TO": {
            "value": f"mongodb://{login.user and f'{login.user}@'}{','.join(cluster.entrance.seeds)}/?{options}{target}"
        },
    }
    made = container(COPY_CONTAINER, cluster.image, [*KEEPER, "idle"], env, backup.container)
    return made, ("target-access", _TARGET_DIR, login.volume(cluster))

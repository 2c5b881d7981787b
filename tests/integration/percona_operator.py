"""Percona's real operator, in a site's namespace."""

import json
import os
from pathlib import Path

import pytest
import yaml

from integration.harness import eventually, kubectl
from integration.lookalikes import PASSWORD, uri

OPERATOR = "percona-server-mongodb-operator"
_IMAGE = f"lab.invalid/{OPERATOR}:8.0"
_USERS = {
    **{"BACKUP": "backup", "DATABASE_ADMIN": "databaseAdmin", "USER_ADMIN": "userAdmin"},
    **{"CLUSTER_ADMIN": "clusterAdmin", "CLUSTER_MONITOR": "clusterMonitor"},
}


def is_brought(variable):
    return bool(os.environ.get(variable) and os.environ.get("LAB_IMAGES_DIR"))


def brought(variable):
    if not is_brought(variable):
        pytest.skip(f"needs {variable}, and a lab that was started with LAB_IMAGES_DIR")
    return Path(os.environ[variable])


def install_operator(site):
    folder = brought("LAB_PERCONA_DIR")
    kubectl("apply", "--server-side", "--force-conflicts", "-f", str(folder / "crd.yaml"))
    site.kubectl("apply", "-f", str(folder / "rbac.yaml"))
    deployment = yaml.safe_load((folder / "operator.yaml").read_text())
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    env = [one | {"value": "true"} if one["name"] == "DISABLE_TELEMETRY" else one for one in container["env"]]
    container |= {"image": _IMAGE, "imagePullPolicy": "IfNotPresent", "env": env, "livenessProbe": None}
    site.kubectl("apply", "-f", "-", stdin=json.dumps(deployment))
    users = {f"MONGODB_{key}_USER": name for key, name in _USERS.items()}
    site.create("Secret", "db-users", stringData=users | {f"MONGODB_{key}_PASSWORD": PASSWORD for key in _USERS})
    eventually(lambda: "Starting workers" in site.kubectl("logs", f"deployment/{OPERATOR}", check=False), 300)


def create_database(site, sharded, pods, finalizers=()):
    """`pods` are options for the members and the routers. Returns what a client needs."""
    volume = {"persistentVolumeClaim": {"resources": {"requests": {"storage": "3Gi"}}}}
    members = pods | {"size": 3, "volumeSpec": volume}
    spec = {
        **{"crVersion": "1.22.0", "image": "lab.invalid/percona-server-mongodb:8.0", "initImage": _IMAGE},
        **{"imagePullPolicy": "IfNotPresent", "updateStrategy": "SmartUpdate", "secrets": {"users": "db-users"}},
        **{"upgradeOptions": {"apply": "disabled"}, "enableVolumeExpansion": True},
        "replsets": [members | {"name": "rs0"}],
        "sharding": {"enabled": sharded, "configsvrReplSet": members, "mongos": pods | {"size": 2}},
    }
    site.create("PerconaServerMongoDB", "db", "psmdb.percona.com/v1", spec=spec, metadata={"finalizers": [*finalizers]})
    entrance = f"db-{'mongos' if sharded else 'rs0'}.{site.namespace}.svc.cluster.local"
    return uri([entrance], "databaseAdmin", **({} if sharded else {"replicaSet": "rs0"}))


def await_operator(site):
    site.kubectl("wait", "psmdb/db", "--for=jsonpath={.status.state}=ready", "--timeout=1200s", timeout=1230)

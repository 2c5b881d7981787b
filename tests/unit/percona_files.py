"""Small Percona files, and the way from one to a Cluster."""

import os
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base.data import merged
from plugins.module_utils._base.documents import documents
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._percona.convert import convert

ROOT = Path(__file__).parents[2]
PLAIN = "security:\n  enableEncryption: false\n"
SAMPLES = Path(os.environ.get("PERCONA_SAMPLES") or ROOT.parent / "shared/percona")
TASK = {"name": "daily", "enabled": True, "schedule": "@daily", "storageName": "first"}


def sample(name):
    """One of Percona's own files, which are not ours to ship."""
    if not (SAMPLES / name).is_file():
        pytest.skip(f"needs Percona's {name} in the folder that PERCONA_SAMPLES names")
    return SAMPLES / name


def claim(size, **fields):
    return {"persistentVolumeClaim": {"resources": {"requests": {"storage": size}}, **fields}}


def members(**fields):
    return {"name": "rs0", "size": 3, "configuration": PLAIN, "volumeSpec": claim("3Gi"), **fields}


def resource(rs0=None, name="shop", **spec):
    usual = {"image": "percona/percona-server-mongodb:8.0.4-2", "replsets": [members(**rs0 or {})]}
    head = {"apiVersion": "psmdb.percona.com/v1", "kind": "PerconaServerMongoDB", "metadata": {"name": name}}
    return head | {"spec": usual | spec}


def sharding(**fields):
    return merged({"enabled": True, "configsvrReplSet": members(name="cfg"), "mongos": {"size": 2}}, fields)


def backup(**fields):
    store = {"type": "s3", "s3": {"bucket": "copies", "credentialsSecret": "keys"}}
    return {"enabled": True, "storages": {"first": store}, **fields}


def script(text):
    return {"hookScript": {"script": text}}


def rich():
    """Uses most of what is mapped, and gives no finding but about `keep`."""
    extra = {"enabled": True, "size": 1}
    rs0 = {
        "labels": {"floor": 7, "since": "2024-01-01"},
        "annotations": {"owner": "Zoë 東京"},
        "env": [{"name": "LEVEL", "value": "2"}],
        "resources": {"limits": {"memory": "2Gi"}},
        "expose": {"enabled": True, "type": "NodePort"},
        **script("#!/bin/bash\necho 'grüß' ${#HOSTNAME} {{ not_jinja }}\n"),
    }
    rs1 = members(
        name="rs1",
        size=2,
        hidden=extra | {"size": 2, "configuration": PLAIN} | script("echo hidden\n"),
        nonvoting=extra | script("echo nonvoting\n"),
        arbiter=extra | script("echo arbiter\n"),
    )
    task = {"name": "nightly", "enabled": True, "schedule": "0 2 * * *", "storageName": "first", "keep": 3}
    return resource(
        replsets=[members(**rs0), rs1],
        sharding=sharding(configsvrReplSet=script("echo cfg\n"), mongos=script("echo mongos\n")),
        backup=backup(tasks=[task], pitr={"enabled": True, "oplogSpanMin": 5}, **script("echo backup\n")),
        users=[{"name": "app", "db": "shop", "roles": [{"name": "read", "db": "shop"}]}],
        defaultRWConcern={"writeConcern": "majority"},
    )


def text(*resources):
    return yaml.safe_dump_all(resources, allow_unicode=True, sort_keys=False)


def converted(source, ignore=None, host=None, **beside):
    content = source if isinstance(source, bytes) else (source if isinstance(source, str) else text(source)).encode()
    return convert(documents(content, "cr.yaml"), "cr.yaml", beside, ignore, host)


def imported(source, **options):
    return parse_cluster(converted(source, **options).variables)


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        imported(source, **options)
    return str(caught.value)


def groups(cluster):
    return {group.statefulset.removeprefix(f"{cluster.name}-"): group for u in cluster.components for group in u.groups}

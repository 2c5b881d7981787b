"""What a first deploy meets on a real cluster: its storage classes, its images and its nodes."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

from integration.harness import IMAGE, Site, alone, kubectl, lab_only, long
from integration.nodes import only_node
from integration.package import ROOT
from integration.shop import take
from lab.network import NODES

pytestmark = lab_only
INVENTORIES = Path(os.environ.get("SAMPLE_INVENTORIES") or ROOT.parent / "shared/inventories")


@pytest.fixture
def barren(fresh):
    """A StorageClass whose driver was never installed."""
    document = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "absent.invalid"}
    kubectl("create", "-f", "-", stdin=json.dumps(document | {"metadata": {"name": fresh.namespace}}))
    yield fresh.namespace
    kubectl("delete", "storageclass", fresh.namespace)


def deploy_as_written(folder, text, nodes=NODES):
    """But for the image and the namespace. Each set's voters must be as far apart as the nodes allow."""
    group = yaml.safe_load(text)["mongodb"]
    ((name, own),) = group["hosts"].items()
    site = Site(folder, name)
    site.variables = {key.removeprefix("mongodb_"): value for key, value in (group.get("vars", {}) | own).items()}
    site.variables |= {"image": IMAGE, "namespace": site.namespace}
    try:
        site.run()
        for found in site.status()[1][name]["replsets"].values():
            voters = Counter(member["node"] for member in found["members"] if member["votes"])
            assert voters.keys() == set(nodes) and max(voters.values()) - min(voters.values()) <= 1
        assert site.probe()["with_secret"] == "hello"
        assert site.run().changed == 0
    finally:
        site.remove()


def readmes_inventory():
    return re.search(r"<<'EOF'\n(.*?)^EOF", (ROOT / "README.md").read_text(), re.S | re.M)[1]


def test_the_readmes_inventory_deploys_with_a_voter_on_each_node(tmp_path):
    deploy_as_written(tmp_path, readmes_inventory())


@alone
def test_the_readmes_inventory_fits_one_node_with_no_zone(tmp_path):
    with only_node("node-a"):
        deploy_as_written(tmp_path, readmes_inventory(), ["node-a"])


@long
@pytest.mark.parametrize("file", ["replset.yml", "members.yml", "sharded.yml"])
def test_sample_inventories_deploy_with_their_voters_spread(tmp_path, file):
    if not (INVENTORIES / file).is_file():
        pytest.skip(f"needs {file} in the folder that SAMPLE_INVENTORIES names")
    deploy_as_written(tmp_path, (INVENTORIES / file).read_text())


def test_pbm_on_a_class_that_cannot_share_a_volume_is_refused_and_no_member_is_touched(fresh):
    fresh.run()
    uids, before = fresh.uids(), fresh.get("statefulset", "db-rs0")["metadata"]["generation"]
    # The Job that tries the volume is never scheduled, so its image does not matter.
    fresh.variables["backup"] = {"image": IMAGE, "storage": {"volume": {"size": "1Gi"}}}
    with fresh.writer():
        output = fresh.fails()
        assert "no member was changed" in output and "ProvisioningFailed" in output
        fresh.variables["backup"]["storage"]["volume"]["access_mode"] = "ReadWriteOnce"
        assert "serves one node at a time" in fresh.refused()
    assert fresh.get("statefulset", "db-rs0")["metadata"]["generation"] == before
    fresh.variables["backup"] = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    assert "replace claim db-backups, which never had a volume" in fresh.run().steps
    take(fresh)
    assert uids.items() <= fresh.uids().items() and fresh.ready() >= uids.keys()


def test_claims_that_a_class_never_provisioned_give_way_to_another_class(fresh, barren):
    fresh.confined().rs0["storage"]["class"] = barren
    output = fresh.fails(timeout=10)
    assert f"Claim mongod-data-db-rs0-0 has no volume. Its class is {barren}" in output
    fresh.rs0["storage"]["class"] = "standard"
    fresh.kill_at("replace claim mongod-data-db-rs0-0")
    fresh.expire_lock()
    fresh.run()
    assert [claim["spec"]["storageClassName"] for claim in fresh.all("pvc").values()] == ["standard"] * 3
    assert fresh.run().changed == 0
    fresh.rs0["storage"]["class"] = barren
    assert "have the class standard and cannot move" in fresh.refused()


@long
def test_more_members_than_nodes_can_be_taken_back_at_the_first_deploy_and_later(fresh):
    fresh.variables["allow_unsafe"] = True
    fresh.rs0["anti_affinity"] = "required"
    for _first_and_later in range(2):
        fresh.rs0["size"] = 4
        assert "db-rs0-3: it cannot be scheduled" in fresh.fails(timeout=20)
        fresh.rs0["size"] = 3
        assert "scale db-rs0 from 4 to 3" in fresh.run().steps
        assert fresh.ready() == {"db-rs0-0", "db-rs0-1", "db-rs0-2"}
    assert fresh.run().changed == 0


def test_an_image_without_openssl_is_named_and_a_server_keeps_its_other_tunables(fresh):
    fresh.create_namespace().create("ConfigMap", "empty", data={"file": ""})
    fresh.rs0 |= {"size": 1, "env": {"GLIBC_TUNABLES": "glibc.malloc.arena_max=2:glibc.pthread.rseq=0"}}
    with fresh.edited():
        fresh.rs0["volumes"] = [{"name": "empty", "configMap": {"name": "empty"}}]
        fresh.rs0["volume_mounts"] = [{"name": "empty", "mountPath": "/usr/bin/openssl", "subPath": "file"}]
        assert "The image has no openssl" in fresh.fails()
    fresh.run()
    environment = fresh.kubectl("exec", "db-rs0-0", "--", "cat", "/proc/1/environ")
    assert re.search("GLIBC_TUNABLES=glibc.malloc.arena_max=2[:\0]glibc.pthread.rseq=[01]\0", environment)

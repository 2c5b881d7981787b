"""What release 0.2.1 made, under today's collection."""

import os
import re
import subprocess

import pytest

from integration import package
from integration.harness import eventually, lab_only, long, replset, with_pbm
from integration.shop import assert_stocked, restore, stock, take

pytestmark = lab_only
RELEASE = "f428b4f"
PODS = {"db-rs0-0", "db-rs0-1", "db-rs0-2"}
# What a user of that release needs on a new kernel.
RSEQ = {"env": {"GLIBC_TUNABLES": "glibc.pthread.rseq=1"}}
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment of a run with that release."""
    source, archive = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("archive")
    files = subprocess.run(["git", "archive", RELEASE], cwd=package.ROOT, capture_output=True, timeout=60)
    if files.returncode:
        pytest.skip(f"needs a clone that has commit {RELEASE}")
    subprocess.run(["tar", "x"], cwd=source, input=files.stdout, check=True, timeout=60)
    installed = package.install(tmp_path_factory.mktemp("collections"), package.build(source, archive))
    return {"ANSIBLE_COLLECTIONS_PATH": str(installed)}


def generations(site):
    servers = [pod["metadata"] for pod in site.all("pod").values() if "job-name" not in pod["metadata"]["labels"]]
    return {server["annotations"].get("operatorless.mongodb/generation", "1") for server in servers}


def generation_warnings(site):
    facts = site.status()[1]["db"]
    assert facts["state"] == "ok"
    return [warning for warning in facts["warnings"] if "earlier generation" in warning]


def back_up_with(site, released, target="rs0"):
    site.env = released
    site.run()
    stock(site, target)
    if target == "mongos":  # That release does not wait until PBM's agents have tried their storage.
        eventually(lambda: all(agent["stors"]["ok"] for agent in site.documents("cfg", "admin", "pbmAgents")))
    name, site.env = take(site), {}
    assert generations(site) == {"1"}
    return name


def assert_only_backups_change(site):
    """The Jobs' scripts are each release's own."""
    before = site.versions()
    site.run(allow_disruption="none")
    changed = {name for (_kind, name), _version in before.items() ^ site.versions().items()}
    assert {name for name in changed if not name.startswith("db-backup-")} == {
        "db-mongodb-record",
        "db-mongodb-history",
    }
    assert site.run().changed == 0


def test_a_cluster_and_its_backup_work_with_no_restart_and_the_next_rollout_brings_the_new_template(fresh, released):
    fresh.variables["member_defaults"] = RSEQ
    fresh.variables["backup"] = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
    fresh.variables["backup"]["schedules"] = [{"name": "main", "schedule": "@yearly", "keep": 2}]
    name = back_up_with(fresh, released)
    uids = fresh.uids()
    fresh.mongo("rs0", {"dropDatabase": 1}, "shop")
    assert "because the backup has no record of its sizes" in restore(fresh, restore_from=name).output
    assert_stocked(fresh)
    assert_only_backups_change(fresh)
    assert len(generation_warnings(fresh)) == 1
    assert fresh.replaced_since(uids) == set()

    del fresh.variables["member_defaults"]
    with fresh.writer():
        assert sorted(fresh.run().named("restart")) == sorted(PODS)
    assert (generations(fresh), generation_warnings(fresh)) == ({"3"}, [])
    assert fresh.run().changed == 0


@long
@with_pbm
def test_a_sharded_cluster_restores_its_pbm_backup_and_takes_the_new_template_with_restart(fresh, released):
    fresh.variables |= {"member_defaults": RSEQ, "replsets": [replset(size=1)], "mongos": {"size": 1}}
    fresh.variables["config_server"] = {"size": 1, "storage": {"size": "1Gi"}}
    fresh.variables["backup"] = {
        "image": "lab.invalid/pbm:2",
        "storage": {"volume": {"size": "1Gi", "class": "shared"}},
    }
    name = back_up_with(fresh, released, "mongos")
    uids = fresh.uids()
    assert_only_backups_change(fresh)
    fresh.mongo("mongos", {"dropDatabase": 1}, "shop")
    restore(fresh, restore_from=name)
    assert_stocked(fresh, "mongos")
    assert (generations(fresh), fresh.replaced_since(uids) - {"db-mongos-0"}) == ({"1"}, set())

    fresh.kill_at("restart db-rs0-0", playbook="restart")
    fresh.expire_lock()
    fresh.run(playbook="restart")
    assert (generations(fresh), generation_warnings(fresh)) == ({"3"}, [])
    assert fresh.run().changed == 0


@long
@pytest.mark.skipif(KERNEL < (6, 19), reason="needs Linux 6.19 or newer")
def test_members_that_refuse_the_kernel_are_mended_by_a_deploy_with_the_same_inventory(fresh, released):
    assert "MongoDB cannot start" in fresh.fails(env=released)
    fresh.run()
    assert (fresh.ready(), generations(fresh)) == (PODS, {"3"})

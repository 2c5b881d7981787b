"""Members move to volumes of another class or size."""

import re

import pytest

from integration.harness import eventually, lab_only, long, replset
from integration.shop import count, load
from integration.sites import counting_ready

pytestmark = [lab_only, long, pytest.mark.timeout(3600)]


def volumes(site, stem="db-"):
    claims = (claim["spec"] for name, claim in site.all("pvc").items() if stem in name)
    return {(spec["storageClassName"], spec["resources"]["requests"]["storage"]) for spec in claims}


def move(site):
    return site.finish(site.start(confirm="db"), seconds=1500)


def killed(site, spent):
    """As the first kind of step begins that is not `spent`. False if the run ended instead."""
    with site.start(confirm="db") as run:
        for line in run.stdout:
            print(line, end="")
            assert not line.startswith("fatal"), line
            kind = re.sub("[0-9]", "", line.removeprefix("  db: ").strip())
            if line.startswith("  db: ") and not kind.startswith(("plan ", "still ", "nothing ")) and kind not in spent:
                spent.add(kind)
                run.kill()
                site.expire_lock()
                return True
    return False


def test_a_gigabyte_moves_though_the_run_is_killed_at_each_kind_of_step(fresh):
    site = fresh.confined()
    site.rs0 = replset(storage={"size": "6Gi"}, configuration={"replication": {"oplogSizeMB": 1500}})
    site.variables["timeout"] = 300
    site.run()
    load(site, 1000)
    site.mongo("rs0", {"fsync": 1})
    site.rs0["storage"] = {"size": "2Gi", "class": "fixed"}
    assert "-e mongodb_confirm=db" in site.refused()
    assert "and a member needs" in site.refused(confirm="db")
    site.rs0["storage"]["size"] = "4Gi"
    planned = site.run("--check", confirm="db")
    assert planned.named("would delete the volume of")[-1] == site.primary()
    with site.writer(), counting_ready(site) as counts:
        spent = set()
        while killed(site, spent):
            if len(spent) == 2:
                assert "halfway through a move" in site.fails()
                # As if a run had been killed between a claim and its pod.
                site.kubectl("delete", "pvc", f"mongod-data-{max(site.ready() - {site.primary()})}", "--wait=false")
        for kind in ("-rs move", "recreat", "delete the volume", "set's ID", "wait for", "step down", "have moved"):
            assert any(kind in line for line in spent), kind
    assert min(counts) == 2 and volumes(site) == {("fixed", "4Gi")} and site.run().changed == 0
    assert [count(site, target=pod) for pod in site.ready()] == [10_000] * 3


def test_a_sharded_cluster_outgrows_a_class_that_cannot_expand(fresh):
    site = fresh.confined()
    site.rs0 = replset(size=3, nonvoting={})
    site.variables |= {"config_server": {"size": 1, "storage": {"size": "1Gi"}}, "mongos": {"size": 1}}
    del site.rs0["storage"]
    site.variables["member_defaults"] = {"storage": {"size": "1Gi", "class": "fixed"}}
    site.run()
    with site.edited():
        site.variables["config_server"]["storage"]["size"] = "2Gi"
        assert "has no second member" in site.refused(confirm="db")
    site.variables["member_defaults"]["storage"]["size"] = "2Gi"
    assert "does not have allowVolumeExpansion" in site.refused()
    planned = site.run("--check", confirm="db")
    with site.writer(), counting_ready(site) as counts:
        done = move(site)
    changes = [step for step in done.steps[1:] if not step.startswith(("wait ", "still "))]
    assert sorted(set(changes)) == sorted({one.removeprefix("would ") for one in planned.steps[:-1]})
    assert min(counts) == 5 and volumes(site, "db-rs0") == {("fixed", "2Gi")}
    assert site.balancing() and site.run().changed == 0


def test_a_move_to_a_class_that_gives_no_volume_is_taken_back(fresh):
    site = fresh.confined()
    site.run()
    site.keep("kept")
    before = {name: claim["metadata"]["uid"] for name, claim in site.all("pvc").items()}
    with site.writer():
        with site.edited():
            site.rs0["storage"]["class"] = "mistyped"
            assert "mistyped" in site.fails(confirm="db", timeout=45)
        site.rs0["storage"]["class"] = "standard"
        move(site)
    assert sum(claim["metadata"]["uid"] == before[name] for name, claim in site.all("pvc").items()) == 2
    eventually(lambda: all(site.documents(pod, "app", "kept") for pod in site.ready()))
    assert volumes(site) == {("standard", "1Gi")} and site.run().changed == 0

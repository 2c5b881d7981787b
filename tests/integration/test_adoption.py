"""A hand-written StatefulSet is taken, handed back, taken again and finished, and is then an ordinary cluster."""

import pytest

from integration import lookalikes
from integration.adoption import (
    adopt,
    assert_back,
    assert_taken,
    discover,
    identity,
    objects,
    overtaken_at,
    refused,
)
from integration.harness import OLD_IMAGE, lab_only, long
from integration.lookalikes import KEY, PASSWORD
from integration.shop import assert_stocked, restore, stock, take, with_backups

pytestmark = [lab_only, pytest.mark.timeout(2400)]


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site().create_namespace()
    site.theirs = lookalikes.hand_written(site)
    site.account("deploy")
    site.kubectl("create", "rolebinding", "both", "--role=mongodb-adopt", "--user=deploy")
    site.account("adopt")
    site.env, site.before = {"K8S_AUTH_IMPERSONATE_USER": "deploy"}, identity(site, site.theirs)
    return site


def test_discover_describes_it_and_changes_nothing(site):
    before = site.versions()
    said = discover(site, site.theirs)
    assert "statefulset/mongo can be adopted" in said and KEY not in said and PASSWORD not in said
    assert site.rs0 | {"configuration": None} == {
        **{"name": "rs0", "set_name": "Main_Set", "size": 3, "storage": {"size": "1Gi", "class": "standard"}},
        "overrides": {"0": {"tags": {"use": "orders"}}, "2": {"tags": {"use": "reports"}}},
        "pod_security_context": {"runAsUser": 1234, "runAsGroup": 1234, "fsGroup": 1234},
        "configuration": None,
    }
    steps = adopt(site, "take", "--check").steps
    assert len([step for step in steps if step.startswith("would restart mongo-")]) == 3
    assert site.versions() == before


def test_a_deploy_before_the_adoption_is_refused(site):
    discover(site, site.theirs)
    assert "a deploy would make a new, empty database" in site.refused()


def test_an_inventory_that_differs_is_refused_with_every_difference(site):
    discover(site, site.theirs)
    assert "To go ahead" in site.refused(playbook="adopt")
    site.rs0 |= {"size": 5, "configuration": {"net.port": 27018}}
    site.variables |= {"image": OLD_IMAGE, "tls": {}}
    output = refused(site)
    for fact in ("the size of mongo is 3", "directoryPerDB of mongo is true", 'the mode is "disabled"', "MongoDB 8.0"):
        assert fact in output


def test_there_and_back_and_there_again_beside_a_writer(site):
    discover(site, site.theirs)
    before = objects(site)
    with site.writer(secret=site.theirs.secret):
        outcome = adopt(site, "take", "-vvv", "--diff")
        assert PASSWORD not in outcome.output and KEY not in outcome.output and len(outcome.named("restart")) == 3
        assert_taken(site)
        assert identity(site, site.theirs) == site.before and adopt(site).changed == 0
        assert "would close the way back" in site.refused(playbook="rotate", rotate="keyfile")
        with site.edited():
            site.rs0["size"] = 5
            assert "would close the way back" in site.refused()
        with overtaken_at(site, "finish") as late:
            adopt(site, "back")
        assert "there is no cluster db" in site.finish(late, fails=True).output
        assert_back(site, before)
        assert identity(site, site.theirs) == site.before and adopt(site, "back").changed == 0
        with overtaken_at(site, "take") as late:
            adopt(site)
        assert site.finish(late).changed == 0
        with overtaken_at(site, "back") as late:
            adopt(site, "finish")
        assert "there is no way back" in site.finish(late, fails=True).output
    assert identity(site, site.theirs) == site.before and site.login(secret=site.theirs.secret) == ["root@admin"]
    assert adopt(site, "finish").changed == site.run().changed == 0
    assert "there is no way back" in refused(site, "back")


@long
def test_afterwards_it_is_an_ordinary_cluster(fresh):
    site = fresh.create_namespace()
    theirs = lookalikes.hand_written(site)
    discover(site, theirs)
    adopt(site)
    adopt(site, "finish")
    with site.writer(secret=theirs.secret):
        site.rs0 |= {"size": 5, "storage": {"size": "2Gi"}}
        site.finish(with_backups(site, "mongodump").start(), seconds=900)
        site.finish(site.start(playbook="rotate", rotate="keyfile"), seconds=1200)
        site.run(playbook="rotate", rotate="passwords")
        site.run(playbook="resync", members=min(site.members().keys() - {site.primary()}), confirm="db")
    sizes = [site.get("pvc", f"store-mongo-{number}")["status"]["capacity"]["storage"] for number in range(5)]
    assert sizes == ["2Gi"] * 5
    stock(site)
    take(site)
    site.run(playbook="drill")
    site.mongo("rs0", {"drop": "orders"}, "shop")
    restore(site, restore_from="latest")
    assert_stocked(site)
    assert_taken(site)
    site.run(playbook="destroy", confirm="db", destroy_volumes=True, deletion_protection=False)
    assert not site.all("statefulset") and list(site.all("pvc")) == ["db-backups"]

"""Look-alikes of Percona's, Bitnami's and MongoDBCommunity's databases go there and back."""

import pytest

from integration import lookalikes
from integration.adoption import adopt, assert_back, assert_taken, discover, identity, objects, refused, stop_operator
from integration.api_proxy import proxied
from integration.harness import eventually, lab_only, long
from integration.lookalikes import helm

pytestmark = [lab_only, long, pytest.mark.timeout(3600)]


@pytest.mark.parametrize("make", [lookalikes.community, lookalikes.percona], ids=["community", "percona"])
def test_an_operators(fresh, make):
    site = fresh.create_namespace()
    theirs = make(site)
    kind = {"percona": "perconaservermongodb"}.get(*[theirs.source.partition("/")[0]] * 2)
    (resource,) = site.all(kind).values()
    assert f"kubectl -n {site.namespace} scale deployment operator --replicas=0" in discover(site, theirs)
    assert "The operator would undo" in refused(site)
    stop_operator(site)
    before, same = objects(site), identity(site, theirs)
    with site.writer(secret=theirs.secret):
        adopt(site)
        assert_taken(site)
        assert not site.all(kind) and identity(site, theirs) == same
        adopt(site, "back")
        assert_back(site, before)
        (again,) = site.all(kind).values()
        assert (again["spec"], again["metadata"].get("finalizers")) == (
            resource["spec"],
            resource["metadata"].get("finalizers"),
        )
        adopt(site)
        uids = site.uids()
        # The StatefulSet is recreated without its spare claim template, and the first try loses a race.
        mishaps, saved = [(409, False)] if make is lookalikes.community else [], []

        def judge(method, path):
            if method == "POST" and "/configmaps" in path and "dryRun" not in path:
                saved.append(path)
            is_due = saved and mishaps and method == "DELETE" and "/statefulsets/" in path
            return mishaps.pop() if is_due else (None, True)

        with proxied(site.folder, judge) as (_proxy, env):
            adopt(site, "finish", env=env)
        assert not mishaps and site.run().changed == 0 and site.replaced_since(uids) == set()
    assert_taken(site)
    assert identity(site, theirs) == same
    assert all(len(live["spec"].get("volumeClaimTemplates", [])) <= 1 for live in site.all("statefulset").values())


def test_a_subcharts_replica_set_with_tls_and_an_arbiter(fresh):
    site = fresh.create_namespace()
    theirs = lookalikes.bitnami_replset(site)
    discover(site, theirs)
    before, same, chart = objects(site), identity(site, theirs), site.folder / "shop"
    with site.writer(secret=theirs.secret):
        adopt(site)
        assert_taken(site)
        versions = site.versions()
        assert "invalid ownership metadata" in helm(site, "upgrade", "shop", chart, check=False)
        assert site.versions() == versions
        adopt(site, "back")
        helm(site, "upgrade", "shop", chart)
        assert_back(site, before)
        adopt(site)
        helm(site, "upgrade", "shop", chart, "--set=mongodb.enabled=false")
        helm(site, "uninstall", "shop")
        adopt(site, "finish")
    assert_taken(site)
    assert identity(site, theirs) == same and "shop-settings" not in site.all("configmap")


def test_a_standalone_in_a_statefulset_and_one_whose_claim_lies_under_the_images_volume(fresh):
    site = fresh.create_namespace()
    theirs = lookalikes.official_standalone(site)
    discover(site, theirs)
    before = objects(site)
    with site.tallied_writer(secret=theirs.secret) as tally:
        adopt(site)
        assert_taken(site)
        adopt(site, "back")
    assert_back(site, before)
    assert tally["lost"] == []
    above = '[{"op": "replace", "path": "/spec/template/spec/containers/0/volumeMounts/0/mountPath", "value": "/data"}]'
    uids = site.uids()
    site.kubectl("patch", "statefulset", "mongo", "--type=json", "-p", above)
    eventually(lambda: site.replaced_since(uids))
    lookalikes.tell(site, "mongo-0.:27017", lookalikes.root())
    assert "which is on no claim" in refused(site)


def test_a_subcharts_standalone(fresh):
    site = fresh.create_namespace()
    theirs = lookalikes.bitnami_standalone(site)
    assert "It is down from when its pod stops" in discover(site, theirs)
    before, (standalone, claims, _services) = objects(site), identity(site, theirs)
    assert "lab.invalid/mongo:8.0.99" in site.fails(playbook="adopt", confirm="db", image="lab.invalid/mongo:8.0.99")
    assert site.login(secret=theirs.secret) == ["root@admin"]
    with site.tallied_writer(secret=theirs.secret) as tally:
        adopt(site)
        assert_taken(site)
        adopt(site, "back")
        assert_back(site, before)
        assert identity(site, theirs)[:2] == (standalone, claims)
        (pod,) = site.all("pod")
        assert "system.replset" not in site.kubectl("logs", pod)
        adopt(site)
        helm(site, "uninstall", "shop")
        adopt(site, "finish")
    assert tally["lost"] == [] and identity(site, theirs)[1] == claims
    site.rs0["storage"]["size"] = "2Gi"
    site.run()
    eventually(lambda: site.get("pvc", "shop-mongodb")["status"]["capacity"]["storage"] == "2Gi")
    assert_taken(site)
    site.run(playbook="destroy", confirm="db", destroy_volumes=True, deletion_protection=False)
    assert not site.all("pvc")

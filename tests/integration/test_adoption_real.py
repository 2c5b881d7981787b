"""Databases that Percona's real operator and Bitnami's real chart have made go there and back."""

import time

import pytest

from integration.adoption import adopt, assert_back, assert_taken, discover, identity, objects, stop_operator
from integration.harness import eventually, lab_only, long
from integration.lookalikes import PASSWORD, Theirs, helm, hosts, uri
from integration.percona_operator import OPERATOR, await_operator, brought, create_database, install_operator

pytestmark = [lab_only, long, pytest.mark.timeout(5400)]


def by_percona(site, sharded):
    install_operator(site)
    # Two busy cores cannot answer the probes in their usual time.
    pods = {"readinessProbe": {"timeoutSeconds": 20, "periodSeconds": 10}, "livenessProbe": {"timeoutSeconds": 60}}
    finalizers = ["percona.com/delete-psmdb-pods-in-order", "percona.com/delete-psmdb-pvc"]
    secret = create_database(site, sharded, pods, finalizers)
    await_operator(site)
    return Theirs("percona/db", secret)


@pytest.mark.parametrize("sharded", [False, True], ids=["replset", "sharded"])
def test_perconas_operator(fresh, sharded):
    site = fresh.create_namespace()
    try:
        theirs = by_percona(site, sharded)
        assert f"scale deployment {OPERATOR} --replicas=0" in discover(site, theirs)
        assert "The operator would undo" in site.fails(playbook="adopt", confirm="db")
        stop_operator(site, OPERATOR)
        before, same = objects(site), identity(site, theirs)
        with site.writer(secret=theirs.secret):
            adopt(site)
            assert_taken(site)
            adopt(site, "back")
            assert_back(site, before)
            uids = site.uids()
            site.kubectl("scale", "deployment", OPERATOR, "--replicas=1")
            await_operator(site)
            assert site.replaced_since(uids) == set() and identity(site, theirs) == same
            stop_operator(site, OPERATOR)
            adopt(site)
            site.kubectl("scale", "deployment", OPERATOR, "--replicas=1")
            eventually(lambda: [pod for pod in site.ready() if pod.startswith(OPERATOR)])
            adopt(site, "finish")
        assert_taken(site)
        assert identity(site, theirs) == same and site.run().changed == 0
    finally:  # Or its namespace would never go.
        site.kubectl("patch", "psmdb", "db", "--type=merge", '-p={"metadata": {"finalizers": null}}', check=False)


def await_setup(site):
    """Bitnami's pods can be ready while their script still starts and stops the server."""
    for pod in site.all("pod"):
        eventually(
            lambda pod=pod: site.kubectl("exec", pod, "--", "cat", "/proc/1/comm", check=False) == "mongod\n", 600
        )
    eventually(lambda: site.ready() == site.all("pod").keys(), 300)
    time.sleep(15)  # For the members to find each other again.


@pytest.mark.parametrize("architecture", ["replicaset", "standalone"])
def test_bitnamis_chart(fresh, architecture):
    """With its defaults, which for a replica set are two members and an arbiter."""
    site, chart = fresh.create_namespace(), brought("LAB_BITNAMI_DIR")
    site.name = "shop"
    values = {
        **{"architecture": architecture, "auth.rootPassword": PASSWORD, "auth.replicaSetKey": "tenletters"},
        **{
            "image.registry": "lab.invalid",
            "image.repository": "bitnami-mongodb",
            "global.security.allowInsecureImages": "true",
        },
        **{"resourcesPreset": "none", "arbiter.resourcesPreset": "none", "persistence.size": "3Gi"},
        **{"livenessProbe.enabled": "false", "readinessProbe.timeoutSeconds": 90, "readinessProbe.periodSeconds": 30},
        "arbiter.livenessProbe.enabled": "false",
    }
    options = [chart, "--set-string=image.tag=8.0", *(f"--set={key}={value}" for key, value in values.items())]
    helm(site, "install", "shop", *options)
    if architecture == "replicaset":
        theirs = Theirs("helm/shop", uri(hosts(site, "shop-mongodb", "shop-mongodb-headless", 2), replicaSet="rs0"))
        eventually(lambda: len(site.ready()) == 3 and len(identity(site, theirs)[0]["members"]) == 3, 1500)
    else:
        theirs = Theirs("helm/shop", uri([f"shop-mongodb.{site.namespace}.svc.cluster.local"]))
        eventually(site.ready, 900)
    await_setup(site)
    discover(site, theirs)
    before, same = objects(site), identity(site, theirs)
    with site.tallied_writer(secret=theirs.secret) as tally:
        adopt(site)
        assert_taken(site)
        assert "invalid ownership metadata" in helm(site, "upgrade", "shop", *options, check=False)
        adopt(site, "back")
        await_setup(site)
        assert_back(site, before)
        assert identity(site, theirs) == same
        helm(site, "upgrade", "shop", *options)
        adopt(site)
        helm(site, "uninstall", "shop")
        adopt(site, "finish")
    assert_taken(site)
    assert tally["lost"] == [] and identity(site, theirs)[1] == same[1] and site.run().changed == 0
    assert architecture == "standalone" or identity(site, theirs) == same

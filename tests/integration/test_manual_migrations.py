"""The pages on migrations and sites, word for word, from the installed package."""

import shutil

import pytest

from integration import lookalikes
from integration.harness import IMAGE, alone, eventually, lab_only, long
from integration.machines import NODE, Machines
from integration.reader import DEPLOY
from integration.sites import second_cluster
from lab import network, paths
from unit.percona_files import sample

pytestmark = [lab_only, long, pytest.mark.timeout(3600)]


def test_adoption(reader):
    site = reader.site.create_namespace()
    theirs = lookalikes.bitnami_replset(site)
    reader.swaps["helm/orders"] = theirs.source
    # The chart's image becomes the official one, which the lab cannot pull.
    reader.swaps["discover_to=(.*)"] = rf"\g<0>; sed -i 's#^mongodb_image:.*#mongodb_image: {IMAGE}#' \1"
    reader.open("migrations/adoption.md")
    with site.writer(secret=theirs.secret):
        reader.follow().assert_settled()
    assert "orders-mongodb-former" not in site.all("secret")


def test_a_percona_file(reader):
    shutil.copy(sample("cr-minimal.yaml"), reader.folder / "cr.yaml")
    reader.swaps |= {
        "encrypted-ssd}": "standard}\n        anti_affinity: none\n        image_pull_policy: IfNotPresent"
    }
    reader.open("migrations/percona-file.md", skip=["anti_affinity: none"]).follow().assert_settled()
    assert "mongodb_replsets" in (reader.folder / "orders.yml").read_text()


def test_moving_in_from_machines(reader):
    site = reader.site.create_namespace()
    with Machines(reader.folder) as machines:
        hosts = machines.replset("Shop", 3, oplog=1000)
        machines.ask(hosts[0], {"insert": "kept", "documents": [{"_id": "kept"}]}, "app")
        machines.resolve(**{f"orders-rs0-{number}.k8s.example.com": NODE for number in range(3)})
        reader.swaps |= {f"vm{number}.example.com:27017": host for number, host in enumerate(hosts)}
        reader.swaps |= {"/etc/mongodb/keyfile": "keyfile", "30100": str(machines.first_node_port)}
        reader.set(mongodb_member_defaults={"host_aliases": machines.host_aliases})
        reader.open("migrations/machines.md").follow()
        reader.edit("host_vars/orders.yml", "votes: 0", "state: absent")
        reader.shell(DEPLOY)
    del reader.variables["mongodb_join"], reader.variables["mongodb_replsets"][0]["external"]
    reader.deploy()
    reader.assert_settled()
    assert site.documents("rs0", "app", "kept") == [{"_id": "kept"}] and len(site.members()) == 3


def test_moving_a_cluster(reader, new_site):
    new = new_site(name="orders")
    reader.deploy()
    reader.site.keep("kept")
    reader.swaps["namespace: store"] = f"namespace: {new.namespace}"
    reader.open("migrations/moving.md").follow(until="mongodb.destroy")
    for old, edited in (
        ("rs0, votes: 0}", "rs0 }"),
        ("{name: rs0}", "{name: rs0, votes: 0}"),
        ("[old, new]", "[{host: old, state: absent}, new]"),
    ):
        reader.edit("inventory.yml", old, edited)
        reader.shell(DEPLOY)
    reader.follow()
    reader.write(
        "inventory.yml", f"mongodb: {{hosts: {{new: {{mongodb_name: orders, mongodb_namespace: {new.namespace}}}}}}}"
    )
    reader.shell(DEPLOY)
    reader.assert_settled()
    assert new.documents("rs0", "app", "kept") == [{"_id": "kept"}] and reader.site.all("pvc") == {}


@alone
def test_two_sites_and_the_loss_of_one(reader):
    east = str(paths.STATE / network.SECOND.folder / "kubeconfig")
    reader.swaps |= {"~/.kube/east": east, "east.example.com": network.SECOND.domains[0]}
    reader.swaps |= {"~/.kube/west": reader.env["KUBECONFIG"], "west.example.com": "cluster.local"}
    reader.variables_file = "group_vars/orders.yml"
    second_cluster("start")
    try:
        reader.open("guides/sites.md").follow().assert_settled()
        reader.site.keep("kept")
        second_cluster("stop")
        eventually(lambda: not reader.site.mongo("orders-rs0-0", {"hello": 1}).get("primary"))
        reader.open("runbooks/lost-site.md").follow(until="[west, east]")
        reader.site.keep("later")
        second_cluster("start")
        reader.follow().assert_settled()
        assert len(reader.site.documents("rs0", "app", "kept")) == 2
    finally:
        second_cluster("start")
        reader.shell(f"kubectl --kubeconfig {east} delete namespace {reader.site.namespace} --timeout=300s")
        second_cluster("stop")

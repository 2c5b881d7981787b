"""Nodes are drained, lost and cut off, beside a writer."""

import pytest

from integration.harness import alone, eventually, kubectl, lab_only, long
from integration.nodes import cut_off, drained, powered_off
from integration.shop import assert_stocked, stock
from lab.network import NODES

pytestmark = [lab_only, alone]
PODS = {"db-rs0-0", "db-rs0-1", "db-rs0-2"}


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site()
    site.run()
    stock(site)
    return site


def problems(site, **options):
    return site.status(**options)[1]["db"]["problems"]


def claims(site):
    return {name: claim["metadata"]["uid"] for name, claim in site.all("pvc").items()}


def await_whole(site):
    eventually(lambda: site.ready() == PODS, 180)
    eventually(lambda: site.info()["healthy"])


def test_each_node_is_drained_as_soon_as_the_budget_allows_and_no_write_fails(site):
    places, uids = site.nodes(), site.uids()
    assert sorted(places.values()) == sorted(NODES)
    with site.writer():
        for pod, node in places.items():
            with drained(node):
                if pod == "db-rs0-0":
                    (problem,) = problems(site)
                    assert problem.startswith(f"{pod}: its volume is tied to node {node}") and "Uncordon" in problem
        await_whole(site)
    assert (site.replaced_since(uids), site.nodes()) == (PODS, places)


def test_the_primarys_node_loses_power_and_comes_back_with_no_run(site):
    primary, before = site.primary(), claims(site)
    node = site.nodes()[primary]
    with site.writer() as tally:
        with powered_off(node):
            eventually(lambda: primary not in site.ready())
            assert site.primary() != primary
            (problem,) = problems(site)
            assert problem.startswith(f"{primary}: its node {node} does not report to Kubernetes.")
            assert f"kubectl delete node {node}" in problem and f"mongodb_members={primary}" in problem
        await_whole(site)
    assert tally["longest_stall"] > 5  # An election, and no orderly step-down.
    assert claims(site) == before
    assert_stocked(site, primary)


@long
def test_a_member_that_is_cut_off_is_never_taken_for_dead(site):
    pod, uids, before = site.primary(), site.uids(), claims(site)
    node, observer = site.nodes()[pod], site.account("observe")
    with site.writer():
        with cut_off(node):
            eventually(lambda: pod not in site.ready())
            (problem,) = problems(site, env=observer)  # Which may not read nodes.
            assert f"its node {node} does not report" in problem
            assert "may only be cut off" in site.refused(playbook="resync", members=pod, confirm="db")
            assert f"its node {node} does not report" in site.fails(playbook="restart", timeout=10)
            assert f"its node {node} does not report" in site.fails(timeout=10)
            assert site.members().keys() == PODS
        await_whole(site)
    assert (site.uids(), claims(site)) == (uids, before)


@long
def test_resync_replaces_a_volume_that_was_lost_with_its_node(site):
    pod, before = site.primary(), claims(site)
    node = site.nodes()[pod]
    with site.writer(), powered_off(node):
        eventually(lambda: pod not in site.ready())
        kubectl("delete", "node", node)
        eventually(lambda: site.nodes().get(pod, node) is None, 180)
        (problem,) = problems(site)
        assert f"its volume is tied to node {node}" in problem and f"mongodb_members={pod}" in problem
        site.run(playbook="resync", members=pod, confirm="db")
        assert site.ready() == PODS and site.nodes()[pod] in NODES.keys() - {node}
    assert {name for name, uid in claims(site).items() if uid != before[name]} == {f"mongod-data-{pod}"}
    assert_stocked(site, pod)
    assert site.run().changed == 0

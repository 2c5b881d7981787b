"""Whom a cluster's NetworkPolicies admit, by the rules of Kubernetes' documentation."""

import pytest

from plugins.module_utils._base.data import dig
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.teardown import plan_destroy
from plugins.module_utils._features.backups.manifests.jobs import job
from plugins.module_utils._features.network_policy.plan import plan_network_policy, policy_warnings
from unit.namespace import EVERY_KIND, cluster, running, texts

SHOP = {"namespaceSelector": {"matchLabels": {"team": "shop"}}, "pod_selector": {"match_labels": {"app": "web"}}}
VARIABLES = EVERY_KIND | {
    "network_policy": {"clients": [SHOP]},
    "monitoring": True,
    "backup": {"storage": {"s3": {"bucket": "b"}}},
    "addons": [{"name": "ui", "revisions": [{"name": "a", "image": "ui:1", "state": "active"}]}],
}
HERE, ELSEWHERE = {"here": "yes"}, {"team": "shop"}


def selects(selector, labels):
    listed = all(labels.get(one["key"]) in one["values"] for one in selector.get("matchExpressions", []))
    return listed and selector.get("matchLabels", {}).items() <= labels.items()


def reachable(namespace, labels, place=HERE):
    """Each kind of server and port that such a pod can connect to."""

    def admits(peer):
        inside = selects(peer["namespaceSelector"], place) if "namespaceSelector" in peer else place is HERE
        return inside and selects(peer.get("podSelector", {}), labels)

    found = set()
    for pod in namespace.select("Pod"):
        own = pod["metadata"]["labels"]
        policies = [
            one["spec"] for one in namespace.select("NetworkPolicy") if selects(one["spec"]["podSelector"], own)
        ]
        assert policies
        rules = [rule for policy in policies for rule in policy["ingress"] if any(map(admits, rule["from"]))]
        found |= {(pod["metadata"]["name"].split("-")[1], port["port"]) for rule in rules for port in rule["ports"]}
    return found


def test_only_members_jobs_prometheus_and_the_named_clients_can_connect():
    namespace, spec = running(**VARIABLES), cluster(**VARIABLES)
    everywhere, routers = {(name, 27017) for name in ("cfg", "rs0", "mongos")}, {("mongos", 27017)}
    backup = dig(job(spec, spec.backup, "job", ["backup"], None, False), "spec", "template")
    for ours in (*namespace.select("Pod"), backup):
        assert reachable(namespace, ours["metadata"]["labels"]) == everywhere
        assert reachable(namespace, ours["metadata"]["labels"], ELSEWHERE) == set()
    assert (
        reachable(namespace, dig(namespace.select("Deployment")[0], "spec", "template", "metadata", "labels"))
        == routers
    )
    assert (reachable(namespace, {"app": "web"}, ELSEWHERE), reachable(namespace, {"app": "web"})) == (routers, set())
    scraped = reachable(namespace, {"app.kubernetes.io/name": "prometheus"}, ELSEWHERE)
    assert scraped == {(name, 9216) for name, _port in everywhere}
    assert reachable(namespace, {}) == reachable(namespace, {"app": "other"}, ELSEWHERE) == set()


@pytest.mark.parametrize(
    ("peer", "says"),
    [
        ({}, "give podSelector"),
        ({"podSelector": {"app": "web"}}, "unknown option"),
        ({"podSelector": {"matchLabel": {"app": "web"}}}, "Did you mean 'match_labels'"),
        ({"podSelector": None}, "give podSelector"),
        ({"ipBlock": {"cidr": "10.0.0.0/8"}, "podSelector": {}}, "ipBlock alone"),
        ({"ipBlock": {"cidr": "10.0.0.1/8"}}, "not a network"),
    ],
)
def test_a_peer_that_would_admit_more_than_it_says_is_refused(peer, says):
    with pytest.raises(InputError, match=says):
        cluster(network_policy={"clients": [peer]})


def test_a_widened_rule_is_drift_and_the_policies_go_when_they_are_off_or_destroyed():
    namespace, spec = running(network_policy=True), cluster(network_policy=True)
    assert plan_network_policy(namespace, spec) == []
    namespace.get("NetworkPolicy", "db-mongodb")["spec"]["ingress"][0]["from"][0]["namespaceSelector"] = {}
    assert texts(plan_network_policy(namespace, spec)) == ["update NetworkPolicy db-mongodb: ingress"]
    for steps in (plan_network_policy(namespace, cluster()), plan_destroy(namespace, cluster(), False)):
        assert namespace.fork().carry_out(steps).names("NetworkPolicy") == []


def test_a_load_balancer_that_no_client_could_use_is_warned_of():
    exposed = {"mongos": {"expose": {"type": "LoadBalancer"}}}
    assert "has no ipBlock" in policy_warnings(cluster(network_policy=True, **exposed))[0]
    assert policy_warnings(cluster(network_policy={"clients": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}, **exposed)) == []


@pytest.mark.parametrize("selector", [{}, {"matchLabels": None}, {"matchLabels": {}}])
def test_a_peer_with_no_label_left_is_warned_of(selector):
    (warning,) = policy_warnings(cluster(network_policy={"clients": [SHOP, {"podSelector": selector}]}))
    assert "clients[1] has no label, so it admits every pod in the namespace" in warning

"""A plan whose pods a ResourceQuota would not let back is refused before its first write."""

import pytest

from plugins.module_utils._base.errors import Refusal
from plugins.module_utils._model.kubernetes.quotas import check_quotas
from unit.namespace import Namespace, answering, cluster, plan, replset, resource, running, storage_class


def sized(limit, **options):
    return replset(resources={"limits": {"memory": limit}}, **options)


def quota(key, hard, used, **spec):
    return resource("ResourceQuota", "team", spec={"hard": {key: hard}, **spec}, status={"used": {key: used}})


def check(before, after, *objects):
    namespace, spec = running(**before).add(*objects), cluster(**after)
    reports = {"rs0": answering(cluster(**before).home, namespace.names("Pod"), "db-rs0-0")}
    check_quotas(namespace, plan(namespace, spec, reports).steps)


@pytest.mark.parametrize("key", ["limits.memory", "requests.memory", "memory"])
def test_the_second_member_that_could_not_return_is_named(key):
    with pytest.raises(Refusal, match=f"allows 4500Mi of {key}, and with pod db-rs0-1 the namespace would use 5Gi"):
        check(sized("1Gi"), sized("2Gi"), quota(key, "4500Mi", "3Gi"))
    check(sized("1Gi"), sized("2Gi"), quota(key, "6Gi", "3Gi"))


def test_a_member_that_leaves_afterwards_makes_no_room_for_the_rollout():
    with pytest.raises(Refusal, match="would use 6Gi"):
        check(sized("1Gi", size=5), sized("2Gi", size=1), quota("limits.memory", "5Gi", "5Gi"))


def test_a_quota_that_was_lowered_lets_no_pod_restart_but_lets_pods_go():
    lowered = quota("limits.memory", "2Gi", "3Gi")
    with pytest.raises(Refusal, match="db-rs0-2"):
        check(sized("1Gi"), sized("1Gi", env={"A": "b"}), lowered)
    check(sized("1Gi"), sized("1Gi", size=1), lowered)


def test_new_members_count_with_a_limit_ranges_defaults():
    defaults = resource("LimitRange", "team", spec={"limits": [{"type": "Container", "default": {"cpu": "500m"}}]})
    with pytest.raises(Refusal, match=r"with pod db-rs0-4 the namespace would use 2\.5,"):
        check({}, replset(size=5), defaults, quota("limits.cpu", "2", "1500m"))


def test_a_first_deploy_counts_its_pods():
    namespace = Namespace(storage_class(), quota("pods", "2", "0"))
    with pytest.raises(Refusal, match="allows 2 of pods"):
        check_quotas(namespace, plan(namespace, cluster()).steps)


@pytest.mark.parametrize(
    "other", [quota("limits.memory", "1Gi", "0", scopes=["Terminating"]), quota("secrets", "1", "9")]
)
def test_a_quota_for_other_things_refuses_nothing(other):
    assert check(sized("1Gi"), sized("2Gi"), other) is None

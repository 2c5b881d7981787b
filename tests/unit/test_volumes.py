"""Growing any StatefulSet's volumes, and a member group's storage."""

import json
import random

import pytest

from plugins.module_utils._base.data import merged
from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.volumes.plan.growth import AwaitCapacity, Grow, Volume, plan_volumes
from plugins.module_utils._features.volumes.plan.recreation import SAVED_KEY, Recreate
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.kubernetes.claims import capacity, requested
from plugins.module_utils._model.reports import Report
from plugins.module_utils._model.steps import changes
from unit.namespace import OURS, Namespace, claim, cluster, deployed, plan, pod, replset, resource, storage_class, texts

GI = 2**30
FAILED = {"allocatedResourceStatuses": {"storage": "ControllerResizeInfeasible"}}
OFFLINE = {"conditions": [{"type": "FileSystemResizePending", "status": "True"}]}


def web(size="1Gi", *items, claims=3, **options):
    """A StatefulSet with three pods, and claims of that size."""
    template = {"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": size}}}}
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "volumeClaimTemplates": [template]}
    usual = [*(claim(f"data-web-{n}", size) for n in range(claims)), *(pod(f"web-{n}") for n in range(3))]
    return Namespace(storage_class(), resource("StatefulSet", "web", OURS, spec=spec), *usual, *items, **options)


def grow(namespace, size="2Gi", template="data", storage_class=None, owner="db"):
    return plan_volumes(namespace, owner, [Volume("web", template, size, storage_class, "volume")])


def kinds(steps):
    return [type(step) for step in steps]


def quota(hard, used="3Gi", key="requests.storage"):
    return resource("ResourceQuota", "team", spec={"hard": {key: hard}}, status={"used": {key: used}})


def limit_range(most):
    return resource(
        "LimitRange", "small", spec={"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": most}}]}
    )


def test_all_claims_grow_then_all_are_awaited_and_only_then_is_the_template_replaced():
    steps = grow(web())
    assert kinds(steps) == [Grow] * 3 + [AwaitCapacity] * 3 + [Recreate]
    assert steps[-1].wanted["spec"] == web("2Gi").get("StatefulSet", "web")["spec"]
    assert "uid" not in steps[-1].wanted["metadata"]
    assert not any(step.restarts for step in steps)


def test_a_patch_holds_only_the_size_and_the_uid_so_it_cannot_conflict():
    patch = {"metadata": {"uid": "uid-data-web-0"}, "spec": {"resources": {"requests": {"storage": "2Gi"}}}}
    assert grow(web())[0].patch == patch


def test_sizes_compare_as_bytes():
    assert grow(web("1024Mi"), "1Gi") == []
    namespace = web("6G")
    steps = grow(namespace, "6Gi")
    assert steps[0].text == "grow claim data-web-0 from 6G to 6Gi"
    assert grow(namespace.carry_out(steps), "6Gi") == []


@pytest.mark.parametrize("larger", [claim("data-web-0", "1Gi", "4Gi"), claim("data-web-0", "4Gi")])
def test_capacity_above_the_request_is_no_change_and_no_shrink(larger):
    assert grow(web("1Gi", larger), "1Gi") == []
    assert [step.name for step in grow(web("1Gi", larger)) if isinstance(step, Grow)] == ["data-web-1", "data-web-2"]


def test_a_small_claim_grows_though_the_template_is_already_large():
    assert kinds(grow(web("2Gi", claim("data-web-1", "1Gi")))) == [Grow, AwaitCapacity]


def test_a_claim_with_no_pod_grows_and_a_neighbours_does_not():
    steps = grow(web("1Gi", claim("data-web-7"), claim("data-web-two-0"), claims=0))
    assert [step.name for step in steps if isinstance(step, Grow)] == ["data-web-7"]


@pytest.mark.parametrize("status", [{}, OFFLINE, FAILED, {"conditions": [{"type": "Resizing", "status": "True"}]}])
def test_a_resize_under_way_is_awaited_by_its_capacity_and_not_asked_for_again(status):
    assert kinds(grow(web("1Gi", claim("data-web-0", "2Gi", "1Gi", **status), claims=1))) == [AwaitCapacity, Recreate]


def test_a_file_system_that_no_pod_mounts_is_not_awaited():
    assert kinds(grow(web("1Gi", claim("data-web-7", "2Gi", "1Gi", **OFFLINE), claims=0))) == [Recreate]


@pytest.mark.parametrize(("status", "lowered"), [(FAILED, [2 * GI]), ({}, [])])
def test_only_a_failed_request_is_lowered(status, lowered):
    steps = grow(web("1Gi", claim("data-web-0", "9Ti", "1Gi", **status), claims=1))
    assert [step.size for step in steps if isinstance(step, Grow)] == lowered


@pytest.mark.parametrize(
    ("asked", "says"),
    [
        ({"size": "1G"}, "volume.size: .* have 1Gi and cannot shrink to 1G. Set 1Gi again"),
        ({"storage_class": "fast"}, "volume: .* class standard and cannot move to fast"),
        ({"template": "logs"}, "volume.claim_template: .* It has: data"),
    ],
)
def test_a_shrink_another_class_or_a_missing_template_is_an_error(asked, says):
    with pytest.raises(InputError, match=says):
        grow(web(), **asked)


@pytest.mark.parametrize(
    ("obstacle", "says"),
    [
        (storage_class(expands=False), "StorageClass standard does not have allowVolumeExpansion"),
        (quota("5Gi"), "ResourceQuota team has 2Gi of requests.storage left.* needs 3Gi"),
        (quota("5Gi", key="standard.storageclass.storage.k8s.io/requests.storage"), "ResourceQuota team has 2Gi"),
        (limit_range("1500Mi"), "LimitRange small allows a claim 1500Mi"),
        (claim("data-web-2", phase="Lost"), "data-web-2 is Lost"),
        (merged(claim("data-web-2"), {"metadata": {"deletionTimestamp": "now"}}), "data-web-2 is being deleted"),
        (claim("data-web-2", labels={"app": "other"}), "data-web-2 has app=other"),
    ],
)
def test_an_obstacle_refuses_the_whole_growth(obstacle, says):
    with pytest.raises(Refusal, match=says):
        grow(web("1Gi", obstacle))


@pytest.mark.parametrize(
    "namespace",
    [
        web("1Gi", quota("6Gi"), limit_range("2Gi")),
        web("1Gi", quota("0", key="fast.storageclass.storage.k8s.io/requests.storage")),
        web("1Gi", storage_class(expands=False), quota("0"), forbidden=("StorageClass", "ResourceQuota", "LimitRange")),
    ],
)
def test_a_limit_that_is_just_met_unrelated_or_unreadable_refuses_nothing(namespace):
    assert kinds(grow(namespace)).count(Grow) == 3


def test_another_owners_statefulset_is_refused_unless_no_owner_is_asked_for():
    with pytest.raises(Refusal, match="belongs to someone else"):
        grow(web(), owner="other")
    assert kinds(grow(web(), template=None, owner=None))[-1] is Recreate


@pytest.mark.parametrize("seed", range(10))
def test_growth_killed_after_any_step_leaves_exactly_the_rest(seed):
    rng = random.Random(seed)
    namespace = web("1Gi", *(claim(f"data-web-{n}", f"{rng.randint(1, 4)}Gi") for n in range(rng.randint(3, 6))))
    remaining = changes(grow(namespace, "3Gi"))
    while remaining:
        namespace.carry_out([remaining.pop(0)])
        assert texts(changes(grow(namespace, "3Gi"))) == texts(remaining)
    assert min(map(capacity, namespace.select("PersistentVolumeClaim"))) >= 3 * GI


def with_claims(**variables):
    groups = [group for component in cluster(**variables).replsets for group in component.groups]
    claims = [claim(f"mongod-data-{name}", group.storage.size) for group in groups for name in group.pods]
    return deployed(**variables).add(*claims)


def test_one_quota_must_hold_the_growth_of_all_shards():
    shards = {"replsets": [{"name": "a"}, {"name": "b"}]}
    namespace = with_claims(**shards).add(quota("98Gi", used="90Gi"))
    with pytest.raises(Refusal, match=r"has 8Gi .* needs 9Gi"):
        plan(namespace, cluster(**shards, member_defaults={"storage": {"size": "11Gi"}}))


def test_growth_beside_an_arbiter_touches_only_the_data_members_storage():
    before, after = (replset(size=2, arbiter={}, storage={"size": size}) for size in ("1Gi", "2Gi"))
    made = plan(with_claims(**before, allow_unsafe=True), cluster(**after, allow_unsafe=True))
    assert kinds(made.stages["storage"]) == [Grow] * 2 + [AwaitCapacity] * 2 + [Recreate]
    assert made.stages["replsets_statefulsets"] == []


def test_a_shrink_names_the_group_that_asks_for_it():
    with pytest.raises(InputError, match=r"^mongodb_replsets\[0\].hidden.storage.size"):
        plan(with_claims(**replset(hidden={})), cluster(**replset(hidden={"storage": {"size": "1Gi"}})))


def test_naming_the_default_class_later_is_no_change():
    made = plan(with_claims(), cluster(**replset(storage={"class": "standard"})))
    assert made.stages["storage"] + made.stages["replsets_statefulsets"] == []


def test_a_new_cluster_needs_a_default_class_or_a_named_one():
    with pytest.raises(InputError, match=r"storage\.class: no StorageClass is the default, so name one of: slow"):
        plan(Namespace(storage_class("slow", default=False)), cluster())


def test_a_run_killed_between_delete_and_create_is_finished_from_the_saved_statefulset():
    namespace, spec = with_claims(), cluster(**replset(storage={"size": "20Gi"}))
    *growth, recreate = plan(namespace, spec).stages["storage"]
    saved = resource("ConfigMap", "saved", OURS | {meta.SAVED: "true"}, data={SAVED_KEY: json.dumps(recreate.wanted)})
    del namespace.carry_out(growth).add(saved).items["StatefulSet", "db-rs0"]
    made = plan(namespace, spec)
    assert texts(made.stages["storage"] + made.stages["replsets_statefulsets"]) == [
        "finish recreating StatefulSet db-rs0"
    ]


def autoscaled(most="15Gi"):
    return cluster(**replset(storage={"autoscale": {"step": "2Gi", "max": most}}), only="storage")


@pytest.mark.parametrize(
    ("used", "most", "size"), [(0.79, "15Gi", 10), (0.8, "15Gi", 12), (0.99, "11Gi", 11), (0.99, "10Gi", 10)]
)
def test_one_full_member_grows_its_group_by_a_step_up_to_the_maximum(used, most, size):
    namespace = with_claims()
    namespace.carry_out(plan(namespace, autoscaled(most), {"rs0": {"db-rs0-1": Report(disk_used=used)}}).steps)
    assert [requested(item) for item in namespace.select("PersistentVolumeClaim")] == [size * GI] * 3
    assert plan(namespace, autoscaled(most)).steps == []


def test_autoscaling_finishes_a_killed_step_and_adds_no_second():
    namespace = with_claims().add(claim("mongod-data-db-rs0-0", "12Gi", "10Gi"))
    steps = plan(namespace, autoscaled(), {"rs0": {"db-rs0-0": Report(disk_used=0.9)}}).steps
    assert [step.size for step in steps if isinstance(step, Grow)] == [12 * GI] * 2

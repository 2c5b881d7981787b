"""An approved plan lists what its run will come to need, also where the plan could not see it."""

from itertools import pairwise

import pytest

from plugins.module_utils._cluster.plan.deploy import plan_cluster
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.plan.prune import plan_prune
from plugins.module_utils._features.accounts.plan.users import plan_accounts
from plugins.module_utils._features.members.plan.steps import Reconfigure
from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from plugins.module_utils._features.members.plan.undo import earlier_revisions
from plugins.module_utils._model.plan import approval_of, check_approval
from plugins.module_utils._model.reports import Observed
from plugins.module_utils._model.spec import TLS_MODES
from unit.namespace import NOW, answering, claim, cluster, plan, pod, replset, running, start, texts
from unit.scene import Scene


def member_steps(namespace, spec, reports, request):
    return plan_members(spec, spec.home, survey(namespace, spec, spec.home, reports, request, []), request)


@pytest.mark.parametrize("size", [1, 5])
def test_the_end_of_a_pause_may_change_the_members_and_drop_a_user(size):
    app = {"name": "app"}
    scene, spec = Scene(users=[app]), cluster(**replset(size=size), users=[app | {"state": "absent"}])
    namespace, reports = scene.namespace.fork(), dict(scene.reports["rs0"])
    scene.stop()
    approved = approval_of(plan(scene.namespace, spec).steps)
    later = member_steps(namespace, spec, reports, Request()) + plan_accounts(namespace, spec, scene.accounts, NOW)
    assert "drop user app on db-rs0" in texts(later) and any(isinstance(step, Reconfigure) for step in later)
    check_approval(later, approved)


def test_members_that_are_added_may_restart_for_a_new_monitor_password():
    scene = Scene(monitoring=True)
    spec = cluster(**replset(size=5), monitoring=True, users=[{"name": "monitor", "password": "a new one"}])
    approved = approval_of(
        plan_cluster(spec, Observed(scene.namespace, NOW, scene.reports, scene.accounts, None)).steps
    )
    assert {f"delete Pod db-rs0-{ordinal}" for ordinal in range(5)} <= set(approved)


@pytest.mark.parametrize(
    ("image", "goes_back"), [("mongo:7.0.1", True), ("mongo:7.0.9", True), ("mongo:8.0.1", False), ("own:2", False)]
)
def test_a_failed_rollout_is_undone_on_every_pod_only_within_a_release(image, goes_back):
    namespace, spec = running(image="mongo:7.0.1"), cluster(image=image, **replset(env={"A": "b"}))
    namespace.carry_out(plan(namespace, spec).steps).patch(
        "StatefulSet", "db-rs0", {"status": {"updateRevision": "new"}}
    )
    for name, revision in {"db-rs0-0": "old", "db-rs0-1": "old", "db-rs0-2": "new"}.items():
        (start(namespace, name) if revision == "new" else namespace).patch(
            "Pod", name, {"metadata": {"labels": {"controller-revision-hash": revision}}}
        )
    view = survey(namespace, spec, spec.home, answering(spec.home, spec.home.configs, "db-rs0-0"), Request(), [])
    assert earlier_revisions(namespace, spec, spec.home, view) == ({"db-rs0": "old"} if goes_back else {})


def test_a_plan_for_storage_alone_lists_the_restart_of_a_member_that_a_full_disk_has_stopped():
    crashing = {"name": "mongod", "restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    namespace = running(**replset(storage={"size": "1Gi"})).add(claim("mongod-data-db-rs0-1"))
    namespace.patch("Pod", "db-rs0-1", {"status": {"containerStatuses": [crashing]}})
    made = plan(namespace, cluster(**replset(storage={"size": "2Gi"}), only="storage", plan_id="bound"))
    assert "delete Pod db-rs0-1" in approval_of(made.steps) and made.inputs["storage"]["may_restart"]


@pytest.mark.parametrize(("before", "after"), [*pairwise(TLS_MODES), *pairwise(TLS_MODES[::-1])])
def test_a_step_of_the_tls_mode_leaves_no_secret_to_write_that_its_plan_lacks(before, after):
    def steps(namespace):
        return plan(namespace, as_recorded(namespace, cluster(tls={"mode": after}, users=[{"name": "app"}]))).steps

    namespace = running(tls={"mode": before}, users=[{"name": "app"}])
    namespace.carry_out(steps(namespace))
    for name in namespace.names("Pod"):
        start(namespace, name)
    assert [write for step in steps(namespace) for write in step.writes if write.kind == "Secret"] == []


def test_a_config_map_that_a_pod_lets_go_of_after_the_plan_may_still_be_deleted():
    namespace, spec = running(**replset(hook_script={"script": "true"})), cluster()
    (hook,) = (name for name in namespace.names("ConfigMap") if "hook" in name)
    approved = approval_of(plan(namespace.add(pod("reader", hook)), spec).steps)
    assert f"delete ConfigMap {hook}" not in approved
    later = plan_prune(namespace.add(pod("reader", hook, phase="Succeeded")), spec, spec.components)
    assert f"delete ConfigMap {hook}: no pod uses it" in texts(later)
    check_approval(later, approved)

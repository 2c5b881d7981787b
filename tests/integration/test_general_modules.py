"""hook_script and statefulset, on a workload that is not MongoDB."""

import pytest

from integration.harness import IMAGE, eventually
from plugins.module_utils._base.task import Task
from plugins.module_utils._engine.executor import Bounds
from plugins.module_utils._engine.run import Run
from plugins.module_utils._features.statefulsets.manifests import build_workload
from plugins.module_utils._features.statefulsets.plan import plan_workloads


@pytest.fixture(scope="module")
def site(new_site):
    return new_site().create_namespace()


def workload(name, hook=None, container=None, **spec):
    pod = {
        "serviceAccountName": name,
        "terminationGracePeriodSeconds": 0,
        "containers": [{"name": "main", "image": IMAGE, "command": ["sleep", "infinity"], **(container or {})}],
        "volumes": [{"name": "hook", "configMap": {"name": hook}}] if hook else [],
    }
    return {
        "name": name,
        "spec": {"replicas": 1, "template": {"metadata": {"labels": {"app": name}}, "spec": pod}, **spec},
    }


def hooks(site, owner, entries, *arguments, **options):
    return site.module(
        "hook_script", {"namespace": site.namespace, "owner": owner, "hooks": entries, **options}, *arguments
    )


def statefulsets(site, owner, entries, *arguments, **keywords):
    options = {"namespace": site.namespace, "owner": owner, "statefulsets": entries}
    return site.module("statefulset", options, *arguments, **keywords)


def config_maps(site, prefix):
    return {name for name in site.all("configmap") if name.startswith(prefix)}


def test_a_script_is_planned_then_stored_then_left_alone(site):
    entries = [{"name": "plain", "script": "echo 'héllo'\n"}]
    planned = hooks(site, "plain", entries, "--check", "--diff")
    assert planned["changed"] and "echo" in planned["diff"][0]["after"]
    assert config_maps(site, "plain") == set()
    name = hooks(site, "plain", entries)["hooks"]["plain"]["config_map"]
    assert site.get("configmap", name)["data"] == {"hook.sh": "echo 'héllo'\n"}
    assert not hooks(site, "plain", entries)["changed"]


def test_a_generated_hook_goes_once_no_pod_uses_it(site):
    site.create("ConfigMap", "mine", data={"hook.sh": "true"})
    entries = [
        {"name": f"life-{name}", "script": f"echo {name}"} for name in ("used", "emptied", "replaced", "removed")
    ]
    used = hooks(site, "life", entries)["hooks"]["life-used"]["config_map"]
    statefulsets(site, "life", [workload("life", hook=used)])
    entries = [
        {"name": "life-used", "script": ""},
        {"name": "life-emptied", "script": ""},
        {"name": "life-replaced", "script": "echo replaced", "config_map_ref": {"name": "mine"}},
    ]
    assert hooks(site, "life", entries, exclusive=True)["hooks"]["life-replaced"]["config_map"] == "mine"
    assert config_maps(site, "life-") == {used}
    statefulsets(site, "life", [{"name": "life", "state": "absent"}])
    eventually(lambda: "life-0" not in site.all("pod"))
    hooks(site, "life", entries)
    assert config_maps(site, "life-") == set()
    assert "life" not in site.all("service,serviceaccount,statefulset")
    assert "mine" in site.all("configmap")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"config_map_ref": {"name": "nowhere"}}, "hooks[1].config_map_ref.name: there is no ConfigMap nowhere"),
        ({"config_map_ref": {"name": "kube-root-ca.crt"}}, "has no key hook.sh"),
        ({"script": "#" * (1024**2 + 1)}, "hooks[1].script: the script has 1048577 bytes"),
    ],
    ids=["reference", "key", "size"],
)
def test_a_bad_hook_fails_before_a_good_one_is_written(site, bad, message):
    assert message in hooks(site, "bad", [{"name": "bad-not", "script": "true"}, {"name": "bad-very", **bad}])["msg"]
    assert config_maps(site, "bad-") == set()


def test_a_statefulset_tells_its_changes_apart(site):
    def change(entry, *arguments):
        return statefulsets(site, "web", [entry], *arguments)["statefulsets"]["web"]["change"]

    container = {"env": [{"name": "A", "value": "1"}], "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}
    entry = workload("web", container=container, updateStrategy={"type": "OnDelete"})
    assert change(entry, "--check") == "created"
    assert "web" not in site.all("statefulset,service,serviceaccount")
    assert change(entry) == "created"
    assert site.get("service", "web")["spec"]["clusterIP"] == "None"
    eventually(lambda: "web-0" in site.ready())
    uids = site.uids()
    container["resources"]["limits"] |= {"cpu": "500m", "memory": "1Gi"}
    assert change(entry) == "none"
    assert change(entry | {"labels": {"tier": 1}}) == "in_place"
    site.kubectl("label", "statefulset", "web", "theirs=kept")
    entry["spec"]["template"]["spec"]["containers"][0].pop("env")
    result = statefulsets(site, "web", [entry], "--diff")
    assert result["statefulsets"]["web"]["change"] == "pods"
    assert "name: A" in result["diff"][-1]["before"] and "name: A" not in result["diff"][-1]["after"]
    live = site.get("statefulset", "web")
    assert "env" not in live["spec"]["template"]["spec"]["containers"][0]
    assert live["metadata"]["labels"].keys() & {"tier", "theirs"} == {"theirs"}
    assert site.replaced_since(uids) == set()

    site.kubectl("scale", "statefulset", "web", "--replicas=0")
    assert change(entry | {"hold_replicas": True}) == "none"
    assert change(entry) == "in_place"
    assert site.get("statefulset", "web")["spec"]["replicas"] == 1

    entry["spec"]["podManagementPolicy"] = "Parallel"
    assert "spec.podManagementPolicy cannot be changed" in statefulsets(site, "web", [entry])["msg"]


def test_another_owners_object_is_named_and_untouched(site):
    site.create("Service", "taken", spec={"clusterIP": "None"})
    assert "Service taken exists and belongs to someone else" in statefulsets(site, "taken", [workload("taken")])["msg"]
    assert "taken" not in site.all("statefulset,serviceaccount")


def test_a_misspelt_kubernetes_field_fails_before_any_write(site):
    result = statefulsets(site, "typo", [workload("typo", container={"workdir": "/"})])
    assert 'unknown field "spec.template.spec.containers[0].workdir"' in result["msg"]
    assert "typo" not in site.all("service,serviceaccount")


def test_objects_that_appear_or_vanish_after_the_look_are_no_error(site):
    def converge(entry, meanwhile=lambda: None):
        task, interruptions = Task({}, False, False), [meanwhile]

        def plan(objects):
            steps = plan_workloads(objects, "race", [build_workload("race", entry, "")])
            while interruptions:
                interruptions.pop()()
            return steps

        Run(task, site.namespace, Bounds("race")).converge(plan)
        return task.result["steps"]

    entry = workload("race", replicas=0)
    assert converge(entry, meanwhile=lambda: converge(entry)) == []
    vanish = lambda: site.kubectl("delete", "statefulset", "race")  # noqa: E731
    assert converge(entry | {"annotations": {"a": "b"}}, vanish) == ["create StatefulSet race"]
    converge({"name": "race", "state": "absent"}, vanish)
    assert "race" not in site.all("statefulset,service")


def test_a_module_also_runs_in_a_process_of_its_own(site):
    """As on a bastion."""
    result = statefulsets(site, "far", [workload("far", replicas=0)], **{"async": 60, "poll": 1})
    assert result["statefulsets"] == {"far": {"change": "created"}}
    assert "far" in site.all("statefulset")


def test_check_mode_plans_a_statefulset_with_the_volumes_that_an_earlier_task_would_have_grown(site):
    def sized(size):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        entry = workload("grown", replicas=0, volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": spec}])
        return {"operatorless.mongodb.statefulset": common | {"statefulsets": [entry]}}

    common = {"namespace": site.namespace, "owner": "grown"}
    growth = {"operatorless.mongodb.pvc_expansion": common | {"volumes": [{"statefulset": "grown", "size": "2Gi"}]}}
    site.play(tasks=[sized("1Gi")])
    assert "cannot be changed" in site.play(tasks=[sized("2Gi")], fails=True).output
    planned = site.play("--check", tasks=[growth, sized("2Gi")])
    assert "would recreate StatefulSet grown to claim 2Gi, keeping its pods" in planned.steps
    assert site.play(tasks=[growth, sized("2Gi")]).named("recreate StatefulSet") == ["grown"]

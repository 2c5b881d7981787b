import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._features.hooks.manifests import config_map_name
from plugins.module_utils._features.hooks.plan import hook_digest, plan_hooks
from plugins.module_utils._model.component import Hook
from unit.namespace import Namespace, pod, resource, texts

OLD, NEW = Hook("web-hook", "echo old"), Hook("web-hook", "echo new")
REFERENCE = Hook("web-hook", reference="own", path="hooks[0]")
OLD_NAME = config_map_name(OLD)
DELETION = f"delete ConfigMap {OLD_NAME}: no pod uses it"


def with_old_hook(*items):
    namespace = Namespace(resource("ConfigMap", "own", data={"hook.sh": "ls"}), *items)
    return namespace.carry_out(plan_hooks(namespace, "db", [OLD]))


def test_a_script_is_stored_once_and_immutably():
    namespace = with_old_hook()
    stored = namespace.get("ConfigMap", OLD_NAME)
    assert (stored["data"], stored["immutable"]) == ({"hook.sh": "echo old"}, True)
    assert plan_hooks(namespace, "db", [OLD]) == []


@pytest.mark.parametrize(
    ("hooks", "owner", "exclusive", "expected"),
    [
        ([NEW], "db", False, [f"create ConfigMap {config_map_name(NEW)}", DELETION]),
        ([Hook("web-hook")], "db", False, [DELETION]),
        ([REFERENCE], "db", False, [DELETION]),
        ([Hook("web")], "db", False, []),
        ([], "db", True, [DELETION]),
        ([], "other", True, []),
    ],
)
def test_a_generated_config_map_goes_when_its_owner_no_longer_asks_for_it(hooks, owner, exclusive, expected):
    assert texts(plan_hooks(with_old_hook(), owner, hooks, exclusive)) == expected


@pytest.mark.parametrize(
    ("user", "stays"),
    [
        (pod("web-0", OLD_NAME), True),
        (pod("web-0", OLD_NAME, phase="Succeeded"), False),
        (pod("web-0", "another"), False),
        (resource("StatefulSet", "web", spec={"template": pod("web", OLD_NAME)}), True),
        (resource("Deployment", "web", spec={"template": pod("web", OLD_NAME)}), True),
        (resource("CronJob", "web", spec={"jobTemplate": {"spec": {"template": pod("web", OLD_NAME)}}}), True),
    ],
)
def test_it_stays_while_a_pod_uses_it_or_will(user, stays):
    assert texts(plan_hooks(with_old_hook(user), "db", [Hook("web-hook")])) == ([] if stays else [DELETION])


@pytest.mark.parametrize(
    ("items", "says"),
    [
        ([], "no ConfigMap own"),
        ([resource("ConfigMap", "own", data={"run.sh": ""})], "no key hook.sh. Its keys: run.sh"),
    ],
)
def test_a_reference_needs_its_config_map_and_key(items, says):
    with pytest.raises(InputError, match=rf"^hooks\[0\].config_map_ref.name: .*{says}"):
        plan_hooks(Namespace(*items), "db", [REFERENCE])


def test_the_digest_follows_a_referenced_config_maps_content_only():
    namespace = with_old_hook()
    before = hook_digest(namespace, REFERENCE)
    assert hook_digest(namespace.patch("ConfigMap", "own", {"metadata": {"labels": {"a": "b"}}}), REFERENCE) == before
    assert hook_digest(namespace.patch("ConfigMap", "own", {"data": {"lib.sh": "x"}}), REFERENCE) != before

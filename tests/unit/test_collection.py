"""The modules' documentation, and the roles' files."""

import importlib
import importlib.util
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._cluster.plan.deploy import DEPLOY, PAUSED

ROOT = Path(__file__).parents[2]
MODULES = sorted(path.stem for path in (ROOT / "plugins/modules").glob("[!_]*.py"))


def fragment(name):
    _namespace, _collection, file, *section = name.split(".")
    holder = importlib.import_module(f"plugins.doc_fragments.{file}").ModuleDocFragment
    return yaml.safe_load(getattr(holder, section[0].upper() if section else "DOCUMENTATION"))


def contract(options, nested):
    return {
        name: {
            "type": option.get("type", "str"),
            "elements": option.get("elements"),
            "required": option.get("required", False),
            "default": option.get("default"),
            "choices": sorted(option.get("choices", [])),
            "aliases": sorted(option.get("aliases", [])),
            "suboptions": contract(option.get(nested, {}), nested),
        }
        for name, option in options.items()
    }


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_documentation_agrees_with_its_options(name):
    module = importlib.import_module(f"plugins.modules.{name}")
    page, documented = yaml.safe_load(module.DOCUMENTATION), {}
    for part in (*map(fragment, page.get("extends_documentation_fragment", [])), page):
        documented |= part.get("options") or {}
    assert page["module"] == name
    assert contract(documented, "suboptions") == contract(module.OPTIONS, "options")


def test_every_module_has_an_action_and_those_that_reach_kubernetes_share_a_group():
    connecting = [
        name for name in MODULES if "kubeconfig" in importlib.import_module(f"plugins.modules.{name}").OPTIONS
    ]
    assert yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["kubernetes"] == connecting
    assert sorted(path.stem for path in (ROOT / "plugins/action").glob("[!_]*.py")) == MODULES


def test_every_stage_has_its_tasks_and_no_role_includes_its_caller():
    files = {path.stem for path in (ROOT / "roles/cluster/tasks/stages").iterdir()}
    assert files == {stage.tasks or stage.name for stage in (*PAUSED, *DEPLOY)} | {"window_end"}
    assert [path for path in (ROOT / "roles/cluster/tasks").rglob("*.yml") if "_role:" in path.read_text()] == []

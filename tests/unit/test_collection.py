"""The modules' documentation, and the direction of imports."""

import ast
import importlib
import importlib.util
import sys
from pathlib import Path

import pytest
import yaml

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


def imports(path):
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def test_imports_run_one_way_and_pure_code_imports_no_client():
    pure = [path for path in (ROOT / "plugins/module_utils").rglob("*.py") if is_pure(path.relative_to(ROOT))]
    libraries = {name.partition(".")[0] for path in pure for name in imports(path)}
    assert libraries - sys.stdlib_module_names == {"plugins", "yaml", "cryptography"}


def is_pure(path):
    return bool({"_model", "_percona", "spec", "manifests", "plan", "report"} & set(path.with_suffix("").parts))

"""What is shipped, and that it works once installed. test_awx.py deploys from the tarball."""

import json
import re
import shutil
import sys
import tarfile
import venv
from pathlib import Path

import pytest
import yaml

from integration.harness import Site, long
from integration.package import ROOT, build, copy_source, install, run, source_files
from plugins.modules import cluster_plan

INSTALLED = "ansible_collections/operatorless/mongodb"
FOR_DEVELOPERS = re.compile(r"\.|tests/|extensions/|(Makefile|pyproject\.toml|galaxy\.yml)$")
STRAYS = (
    ".lab/state/kubeconfig",
    ".venv/pyvenv.cfg",
    "docs/.hooks.md.swp",
    "examples/awx/context/Containerfile",
    "group_vars/all.yml",
    "inventory.yml",
    "kubeconfig",
    "operatorless-mongodb-0.1.0.tar.gz",
    "plugins/modules/users.py.orig",
    "run.log",
)
BASTION = """
from ansible.plugins.connection import local

DOCUMENTATION = local.DOCUMENTATION


class Connection(local.Connection):
    transport = "bastion"
"""


def shipped() -> set[str]:
    return {name for name in source_files() if not FOR_DEVELOPERS.match(name)} | {"FILES.json", "MANIFEST.json"}


@pytest.fixture(scope="module")
def from_git(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Installed as AWX does it, from the example's requirements with a local URL in them."""
    clone, project = copy_source(tmp_path_factory.mktemp("clone")), tmp_path_factory.mktemp("project")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (("init", "--initial-branch=main"), ("add", "."), ("commit", "--message=all")):
        run(*git, *command, cwd=clone)
    requirements = yaml.safe_load((ROOT / "examples/awx/collections/requirements.yml").read_text())
    requirements["collections"][0]["name"] = clone.as_uri()
    (project / "requirements.yml").write_text(yaml.safe_dump(requirements))
    return install(tmp_path_factory.mktemp("collections"), "-r", project / "requirements.yml")


def test_the_tarball_holds_the_product_and_nothing_else(tmp_path: Path) -> None:
    clone = copy_source(tmp_path / "clone")
    for name in STRAYS:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).touch()
    with tarfile.open(build(clone, tmp_path)) as tarball:
        assert {member.name for member in tarball if not member.isdir()} == shipped()


def test_a_git_url_installs_the_same_and_runs(from_git: Path, fresh: Site) -> None:
    home = from_git / INSTALLED
    assert {
        str(path.relative_to(home)) for path in home.rglob("*") if path.is_file() and path.suffix != ".pyc"
    } == shipped()
    outcome = fresh.run("--check", "-vv", env={"ANSIBLE_COLLECTIONS_PATH": str(from_git)})
    assert f"task path: {home}/roles/cluster" in outcome.output
    assert "would create StatefulSet db-rs0" in outcome.steps
    assert "Validating arguments" not in outcome.output
    assert "unsupported in variable storage" not in outcome.output


@long
def test_a_git_url_deploys(from_git: Path, fresh: Site) -> None:
    fresh.rs0["size"] = 1
    fresh.run(env={"ANSIBLE_COLLECTIONS_PATH": str(from_git)})
    assert fresh.ready() == {"db-rs0-0"}


def test_every_role_is_documented(from_git: Path) -> None:
    roles = [f"operatorless.mongodb.{path.name}" for path in (ROOT / "roles").iterdir()]
    pages = json.loads(run("ansible-doc", "--type=role", "--json", *roles, cwd=from_git, collections=from_git))
    assert [role for role in roles if not pages[role]["entry_points"]["main"]["description"]] == []
    documented = pages["operatorless.mongodb.cluster"]["entry_points"]["main"]["options"]["cluster_parts"]
    assert documented["choices"] == cluster_plan.OPTIONS["parts"]["choices"]


def test_the_builder_accepts_the_image_and_finds_the_libraries(from_git: Path, tmp_path: Path) -> None:
    project = shutil.copytree(from_git / INSTALLED / "examples/awx", tmp_path / "project")
    run("ansible-builder", "create", "--output-filename=Containerfile", cwd=project)
    assert "ansible-galaxy collection install" in (project / "context/Containerfile").read_text()
    # The very script that the image's build runs over the installed collections.
    found = tmp_path / "found.txt"
    run(
        sys.executable,
        "context/_build/scripts/introspect.py",
        "introspect",
        "--write-pip",
        found,
        from_git,
        cwd=project,
    )
    needed = ["cryptography", "kubernetes", "pymongo", "PySocks", "requests", "urllib3", "websocket"]
    assert re.findall(r"^\w+", found.read_text(), re.MULTILINE) == needed


def without(folder: Path, *modules: str) -> dict[str, str]:
    (folder / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({modules!r}))\n")
    return {"PYTHONPATH": str(folder)}


def test_missing_libraries_are_all_named_with_one_command(fresh: Site, tmp_path: Path) -> None:
    output = fresh.fails("--check", env=without(tmp_path, "kubernetes", "urllib3", "websocket", "pymongo", "bson"))
    assert "lacks kubernetes, pymongo." in output
    assert re.search(r"run: \S+/python[\d.]* -m pip install kubernetes pymongo\b", output)


@long
def test_a_library_that_lacks_one_of_its_own_is_installed_again(fresh: Site, tmp_path: Path) -> None:
    output = fresh.fails("--check", playbook="status", env=without(tmp_path, "websocket"))
    assert "lacks websocket." in output
    assert "-m pip install cryptography kubernetes pymongo requests PyYAML" in output


def test_a_bastion_with_a_bare_python_is_told_what_to_install(fresh: Site, tmp_path: Path) -> None:
    venv.create(tmp_path / "bare", symlinks=True)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/bastion.py").write_text(BASTION)
    python = tmp_path / "bare/bin/python"
    hosts = {"db": {"ansible_connection": "bastion", "ansible_python_interpreter": str(python)}}
    # The control host then needs no client of its own.
    env = without(tmp_path, "kubernetes", "pymongo") | {"ANSIBLE_CONNECTION_PLUGINS": str(tmp_path / "plugins")}
    output = fresh.fails("--check", hosts=hosts, env=env)
    assert f"{python} -m pip install cryptography kubernetes pymongo requests PyYAML" in output


@long
def test_a_module_in_its_own_process_hides_the_password_and_not_the_names(fresh: Site) -> None:
    fresh.variables["users"] = [{"name": "app", "roles": ["read"], "password": "kept-out-of-sight"}]
    background = {"async": 60, "poll": 1, "ignore_errors": True}
    tasks = [{"operatorless.mongodb.cluster_plan": options, **background} for options in ({}, {"parts": ["x"]})]
    output = fresh.play("-vvv", tasks=tasks, env={"ANSIBLE_INJECT_INVOCATION": "1"}).output
    assert "create StatefulSet db-rs0" in output and "value of parts must be" in output
    assert "kept-out-of-sight" not in output

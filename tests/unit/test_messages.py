"""Slips that must get a message which names them. No cluster is reached."""

import cProfile
import os
import pstats
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.variables import within_tags
from plugins.module_utils._model.component import Part
from plugins.module_utils._model.plan import headline
from plugins.module_utils._model.steps import Wait
from unit.namespace import Namespace, cluster, plan, replset, storage_class

ROOT = Path(__file__).parents[2]
ORDERS = "mongodb: {hosts: {orders: }}"
PLAYBOOKS = sorted(path.stem for path in (ROOT / "playbooks").glob("*.yml"))
STOCK = """
storage: {dbPath: /var/lib/mongodb, journal: {enabled: true}}
systemLog: {destination: file, path: /var/log/mongodb/mongod.log}
net: {bindIp: 127.0.0.1}
processManagement: {fork: true}
"""


def output_of(folder, inventory, playbook, *arguments):
    (folder / "inventory.yml").write_text(inventory)
    target = playbook if isinstance(playbook, Path) else f"operatorless.mongodb.{playbook}"
    return subprocess.run(
        ["ansible-playbook", "-i", folder / "inventory.yml", target, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | {"KUBECONFIG": str(folder / "none")},
    )


def failure(folder, inventory, playbook="deploy"):
    done = output_of(folder, inventory, playbook)
    assert done.returncode != 0
    return done.stdout + done.stderr


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_every_playbook_fails_with_no_cluster(tmp_path, playbook):
    assert "No cluster was found" in failure(tmp_path, "mongo: {hosts: {orders: }}", playbook)


@pytest.mark.parametrize("playbook", ["deploy", "plan", "apply"])
@pytest.mark.parametrize("tags", ["all", "users,storage"])
def test_the_playbooks_that_take_tags_get_as_far_as_the_cluster(tmp_path, playbook, tags):
    plans = '{"mongodb_plans": {"orders": {"id": "1f"}}}'
    assert "There is no kubeconfig" in output_of(tmp_path, ORDERS, playbook, "--tags", tags, "-e", plans).stdout


@pytest.mark.parametrize("inventory", ["", "mongodb:\n\thosts:\n\t\torders:\n", "mongodb: {hosts: {}}"])
def test_so_does_an_inventory_that_is_empty_or_unreadable(tmp_path, inventory):
    assert "No cluster was found" in failure(tmp_path, inventory, "backup")


@pytest.mark.parametrize(("name", "shown"), [("vault_app_pasword", True), ("Hunter2", False)])
def test_an_undefined_variable_in_a_password_is_named_unless_it_may_be_a_part_of_one(tmp_path, name, shown):
    users = f"[{{name: app, roles: [read@app], password: '{{{{ {name} }}}}'}}]"
    output = failure(tmp_path, f"mongodb: {{hosts: {{orders: {{mongodb_users: {users}}}}}}}")
    assert (name in output, "!unsafe" in output) == (shown, not shown)


def test_all_faults_of_a_stock_configuration_are_named_at_once():
    with pytest.raises(InputError) as caught:
        cluster(**replset(configuration=STOCK))
    named = [line.partition(": ")[0].partition("configuration.")[2] for line in str(caught.value).splitlines()]
    assert named == [
        "net.bindIp",
        "processManagement.fork",
        "storage.dbPath",
        "storage.journal.enabled",
        "systemLog.path",
    ]


def test_a_log_file_needs_a_volume():
    log = {"configuration": {"systemLog": {"destination": "file", "path": "/var/log/mongodb/mongod.log"}}}
    with pytest.raises(InputError, match="can write only to its volumes"):
        cluster(**replset(**log))
    assert cluster(**replset(**log, volume_mounts=[{"name": "logs", "mountPath": "/var/log/mongodb"}]))


def test_no_far_fetched_guess():
    with pytest.raises(InputError, match=r"unknown option\. Choose from"):
        cluster(**replset(zones=["a"]))


def test_a_profiler_setting_by_the_name_that_commands_use():
    with pytest.raises(InputError, match=r"operationProfiling\.slowms: .* calls it slowOpThresholdMs"):
        cluster(**replset(configuration={"operationProfiling": {"slowms": 50}}))


@pytest.mark.parametrize(
    ("only", "tags", "skipped", "parts"),
    [
        (None, ["all"], [], None),
        ("users", ["mine"], ["theirs"], "users"),
        (None, ["users", "mine", "storage"], [], {"users", "storage"}),
        (None, ["all", "users"], [], None),
        ("users,backup", ["users", "storage"], [], {"users"}),
        (None, ["all"], ["addons"], {*Part} - {"addons"}),
    ],
)
def test_tags_narrow_mongodb_only(only, tags, skipped, parts):
    found = within_tags(only, tags, skipped)
    assert ({*found} if isinstance(found, list) else found) == parts


def test_tags_that_leave_nothing_are_an_error():
    with pytest.raises(InputError, match="leaves no part"):
        within_tags("backup", ["users"], [])
    for tags, skipped, meant in ((["all"], ["replset"], "replsets"), (["users", "storge"], [], "storage")):
        with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
            within_tags(None, tags, skipped)


def test_a_tag_that_names_no_part_is_told_and_one_that_does_reaches_the_guard_of_apply(tmp_path):
    for playbook in ("deploy", "plan"):
        output = output_of(tmp_path, ORDERS, playbook, "--tags", "usres").stdout
        assert "No tag names a part" in output and ", ".join(Part) in output
    assert "nothing was done" in output_of(tmp_path, ORDERS, "deploy", "--skip-tags", "untagged").stdout
    assert "holds no plan for orders" in output_of(tmp_path, ORDERS, "apply", "--tags", "users").stdout


def test_the_tags_of_a_playbook_that_imports_ours_stay_its_own(tmp_path):
    (site := tmp_path / "site.yml").write_text("[{import_playbook: operatorless.mongodb.deploy}]")
    skipped = output_of(tmp_path, ORDERS, site, "--tags", "users")
    assert skipped.returncode == 0 and "cluster : Plan" not in skipped.stdout
    for arguments in (["--tags=users,storage", "--skip-tags=users"], ["--skip-tags=users"]):
        assert "There is no kubeconfig" in output_of(tmp_path, ORDERS, "deploy", *arguments).stdout


def test_compiled_code_that_was_cut_short_is_made_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    failure(tmp_path, ORDERS)
    (compiled,) = tmp_path.rglob("executor*.pyc")
    compiled.write_bytes((whole := compiled.read_bytes())[:100])
    assert all("There is no kubeconfig" in failure(tmp_path, ORDERS) for _run in range(2))
    assert compiled.stat().st_size == len(whole)


def calls_to_plan(count):
    spec = cluster(users=[{"name": f"user{number}", "roles": ["read@app"]} for number in range(count)])
    with cProfile.Profile() as profile:
        plan(Namespace(storage_class()), spec)
    return pstats.Stats(profile).total_calls


def test_the_work_of_a_plan_grows_in_step_with_the_users_up_to_a_stated_limit():
    assert calls_to_plan(1200) < 4.1 * calls_to_plan(300)
    assert cluster(users=[{"name": f"application-{number}"} for number in range(18_000)])
    with pytest.raises(InputError, match="do not fit the cluster's record"):
        cluster(users=[{"name": f"{'x' * 56}{number}"} for number in range(11_000)])


def test_a_plan_that_waits_for_a_pod_does_not_promise_that_nothing_will_change():
    assert headline([], "id") == "nothing to change"
    waiting = [Wait("wait for db-rs0-1 to be ready", ("db-rs0-1",))]
    assert headline(waiting, "id") == "no change is planned yet, but a deploy must wait for db-rs0-1 to be ready"

"""Slips that must get a message which names them. No cluster is reached."""

import os
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._base.errors import InputError
from unit.namespace import cluster, replset

PLAYBOOKS = sorted(path.stem for path in (Path(__file__).parents[2] / "playbooks").glob("*.yml"))
STOCK = """
storage: {dbPath: /var/lib/mongodb, journal: {enabled: true}}
systemLog: {destination: file, path: /var/log/mongodb/mongod.log}
net: {bindIp: 127.0.0.1}
processManagement: {fork: true}
"""


def failure(folder, inventory, playbook="deploy"):
    (folder / "inventory.yml").write_text(inventory)
    done = subprocess.run(
        ["ansible-playbook", "-i", folder / "inventory.yml", f"operatorless.mongodb.{playbook}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | {"KUBECONFIG": str(folder / "none")},
    )
    assert done.returncode != 0
    return done.stdout + done.stderr


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_every_playbook_fails_with_no_cluster(tmp_path, playbook):
    assert "No cluster was found" in failure(tmp_path, "mongo: {hosts: {orders: }}", playbook)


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

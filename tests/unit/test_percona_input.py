"""Percona files as people save them, where they are looked for, and the filter."""

import base64
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base.bounds import DEEPEST
from plugins.module_utils._base.documents import MOST_BYTES, documents
from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.plugin_utils._action import _is_for_others
from plugins.plugin_utils._inventory import Inventory
from unit.percona_files import ROOT, converted, groups, imported, refusal, resource, rich, script, text

SECRET = {"kind": "Secret", "metadata": {"name": "logins"}, "stringData": {"password": "hunter2"}}
CLEAN = text(rich())


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# nothing\n---\n{CLEAN}...\n---\n".encode(),
        text(SECRET, rich(), SECRET).encode(),
        text({"kind": "List", "items": [rich() | {"status": {"state": "ready"}}]}).encode(),
        json.dumps(rich()).encode(),
        CLEAN.replace("'2024-01-01'", "2024-01-01").encode(),
    ],
    ids=["crlf", "bom", "utf-16", "empty-documents", "secrets", "list", "json", "date"],
)
def test_a_file_saved_another_way_gives_the_same_variables(content):
    assert content != CLEAN.encode()
    assert converted(content).variables == converted(CLEAN).variables


@pytest.mark.parametrize("seed", range(5))
def test_quoted_numbers_and_the_order_of_keys_change_nothing(seed):
    chance = random.Random(seed)

    def retyped(value):
        if isinstance(value, dict):
            return {key: retyped(value[key]) for key in chance.sample(list(value), len(value))}
        if isinstance(value, list):
            return list(map(retyped, value))
        return json.dumps(value) if isinstance(value, int) and chance.random() < 0.7 else value

    assert converted(retyped(rich())).variables == converted(rich()).variables


def test_a_hook_saved_on_windows_is_the_same_hook():
    assert (
        groups(imported(resource(script("\ufeff#!/bin/bash\r\ntrue\r\n"))))["rs0"].hook.script == "#!/bin/bash\ntrue\n"
    )


def test_anchors_and_merge_keys_work():
    assert documents(b"a: &a {x: &n 1}\nb: {<<: *a, y: *n}", "f") == [{"a": {"x": 1}, "b": {"x": 1, "y": 1}}]


def doubling(first, wrap):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {wrap.replace('@', f'*a{n}')}\n" for n in range(60))


UNREADABLE = {
    "holds no PerconaServerMongoDB. Found: nothing": "",
    "Found: Secret": text(SECRET),
    "not YAML at line 2": "password: hunter2\n\tx: 1",
    "Save it as UTF-8": CLEAN.encode("latin-1", "replace"),
    "line 3 repeats the key 'size'": "a:\n  size: 1\n  size: 2",
    "no JSON value": "a: !!binary aGk=",
    "line 1 has a tag": "password: !hunter2",
    "no complete anchor": "a: &a [*a]",
    "larger than 4 MiB": "#" * (MOST_BYTES + 1),
    "line 1 is nested more than 40": "[" * (DEEPEST + 1),
    "line 40 is nested more than 40": doubling("[]", "[@]"),
    "more than 100000 keys and values": doubling("{x: 1}", "{<<: [@, @]}"),
    "more than 4 MiB, with its aliases": doubling("x" * 10_000, "[@, @]"),
    "rs0.configuration: line 1 is nested": text(resource({"configuration": "[" * 100})),
    "no metadata.name": text(resource(name=None)),
    "Put it in quotes": text(resource({"labels": {"version": 1.1}})),
}


@pytest.mark.parametrize("said", UNREADABLE)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause_and_none_of_its_secrets(said):
    message = refusal(UNREADABLE[said])
    assert said in message and "hunter2" not in message


def test_the_deepest_nesting_that_is_stated_is_read():
    assert len(documents(b"[" * DEEPEST + b"]" * DEEPEST, "f")) == 1


def test_other_objects_are_named_and_one_of_several_clusters_is_picked_by_name():
    assert converted(text(SECRET, resource())).warnings[0].startswith("cr.yaml: Secret/logins: not applied")
    both = text(resource(name="one"), resource({"size": 5}, name="two"))
    assert (
        groups(imported(both, host="two"))["rs0"].size
        == groups(imported(both, host="one", name="two"))["rs0"].size
        == 5
    )
    assert "one, two. Set mongodb_name" in refusal(both, host="three")


def host(folder, path="cr.yaml", **variables):
    return {"inventory_hostname": "host", "inventory_dir": str(folder), "mongodb_percona_cr": path, **variables}


def inventory(*arguments, **variables):
    return Inventory(host(*arguments, **variables), lambda value: value)


def test_the_files_name_beats_the_hosts_and_yields_to_a_variable(tmp_path):
    (tmp_path / "cr.yaml").write_text(text(resource() | {"metadata": {"name": "shop", "namespace": "sales"}}))
    assert inventory(tmp_path).identity() == {"name": "shop", "namespace": "sales"}
    spec = inventory(tmp_path, mongodb_name="own", mongodb_namespace="").spec()
    assert (spec["name"], spec["namespace"]) == ("own", "sales")
    assert inventory(tmp_path, "").spec()["name"] == "host"


def test_confirming_a_files_cluster_skips_the_plays_others(tmp_path):
    (tmp_path / "cr.yaml").write_text(text(resource()))
    hosts = {"host": host(tmp_path), "other": {"inventory_hostname": "other"}, "broken": host(tmp_path, "gone.yaml")}
    play = {"ansible_play_hosts_all": list(hosts), "hostvars": hosts}
    assert _is_for_others(play | hosts["other"], {"confirm": "shop", "spec": {"name": "other"}})
    assert not _is_for_others(play | hosts["host"], {"confirm": "shop", "spec": {"name": "shop"}})


@pytest.mark.parametrize("other", ["production", "shop"])
def test_a_name_from_the_plays_variables_confirms_no_cluster_among_several(other):
    hosts = {name: {"inventory_hostname": name} for name in ("staging", other)}
    play, options = hosts["staging"] | {"hostvars": hosts}, {"confirm": "shop", "spec": {"name": "shop"}}
    with pytest.raises(InputError, match="--limit"):
        _is_for_others(play | {"ansible_play_hosts_all": list(hosts)}, options)
    assert not _is_for_others(play | {"ansible_play_hosts_all": ["staging"]}, options)


def test_a_relative_path_must_mean_one_file(tmp_path, monkeypatch):
    for name in ("inventory", "playbooks", "here"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.yaml").write_text(text(resource(name=name)))
        (tmp_path / name / "cr.yaml").write_text(text(resource()))
    monkeypatch.chdir(tmp_path / "here")

    def name_in(path):
        return inventory(tmp_path / "inventory", path, playbook_dir=str(tmp_path / "playbooks")).identity()["name"]

    assert [name_in(f"{name}.yaml") for name in ("inventory", "playbooks", "here")] == [
        "inventory",
        "playbooks",
        "here",
    ]
    assert name_in(str(tmp_path / "here/cr.yaml")) == "shop"
    for path, said in {"cr.yaml": "it could mean", "gone": "there is no file", CLEAN: "not its content"}.items():
        with pytest.raises(InputError, match=said):
            name_in(path)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """One real run, which keeps a file's variables, reads them back, and then plans twice from the file."""
    folder = tmp_path_factory.mktemp("play")
    (folder / "ansible_collections/operatorless").mkdir(parents=True)
    (folder / "ansible_collections/operatorless/mongodb").symlink_to(ROOT)
    (folder / "cr.yaml").write_text(CLEAN, encoding="utf-8-sig", newline="\r\n")
    kept = "lookup('file', 'cr.yaml', rstrip=false)"
    kept += " | operatorless.mongodb.from_percona({'mongodb_image': 'mongo:8.0'}, as_yaml=true)"
    # Each plan ends at the missing kubeconfig, which is after the file has been converted.
    plan = {"operatorless.mongodb.cluster_plan": {"kubeconfig": str(folder / "nowhere")}, "ignore_errors": True}
    tasks = [
        {"copy": {"dest": str(folder / "kept.yml"), "content": "{{ " + kept + " }}"}},
        {"include_vars": {"file": "kept.yml", "name": "kept"}},
        {"debug": {"msg": "READ {{ kept | to_json | b64encode }}"}},
        plan,
        plan,
    ]
    play = {"hosts": "localhost", "gather_facts": False, "vars": {"mongodb_percona_cr": "cr.yaml"}, "tasks": tasks}
    (folder / "play.yml").write_text(yaml.safe_dump([play]))
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), folder / "play.yml"],
        env=os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(folder), "ANSIBLE_NOCOLOR": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_kept_variables_describe_the_same_cluster_once_ansible_has_read_them_back(played):
    read = json.loads(base64.b64decode(re.search(r'"READ (.+)"', played.stdout)[1])) | {"inventory_hostname": "host"}
    assert parse_cluster(Inventory(read, lambda value: value).spec()) == imported(CLEAN, image="mongo:8.0")


def test_a_warning_is_shown_once_however_many_tasks_read_the_file(played):
    assert "ignored=2" in played.stdout
    assert re.findall(r"(\w+):\s+spec.backup.tasks.nightly.keep", played.stderr) == ["from_percona", "yaml"]

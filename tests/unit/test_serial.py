"""Batches of a fleet. There is no kubeconfig, so every cluster that starts fails, and no later batch may start."""

import re

import pytest
import yaml

from plugins.lookup.serial import batch_sizes
from plugins.module_utils._base.errors import InputError
from unit.test_messages import PLAYBOOKS, ROOT, output_of

IN_BATCHES = [name for name in PLAYBOOKS if "serial:" in (ROOT / f"playbooks/{name}.yml").read_text()]
RESTART = {"import_playbook": "operatorless.mongodb.restart"}


def started(folder, group, *arguments, playbook="restart"):
    inventory = yaml.safe_dump({"mongodb_atlas" if playbook == "atlas" else "mongodb": group})
    return failed(output_of(folder, inventory, playbook, *arguments).stdout)


def failed(output):
    return "".join(sorted(re.findall(r"^(\w) +: ok=.* failed=1", output, re.MULTILINE)))


def fleet(**variables):
    return {"hosts": {name: variables.get(name) for name in "abcd"}, "vars": variables.get("all", {})}


@pytest.mark.parametrize("playbook", IN_BATCHES)
def test_every_playbook_takes_the_batch_from_the_inventory(tmp_path, playbook):
    assert started(tmp_path, fleet(all={"mongodb_serial": 1}), playbook=playbook) == "a"


@pytest.mark.parametrize(
    ("variables", "arguments", "expected"),
    [
        ({}, [], "abcd"),
        ({"all": {"mongodb_serial": "{{ share }}", "share": "50%"}}, [], "ab"),
        ({"all": {"mongodb_serial": [1, 3]}}, [], "a"),
        ({"all": {"mongodb_serial": 1}}, ["-e", "mongodb_serial=3"], "abc"),
        ({"all": {"mongodb_serial": 1}}, ["-e", "mongodb_serial=0"], "abcd"),
        ({}, ["-e", "mongodb_serial={{share}} share=2"], "ab"),
        ({"c": {"mongodb_serial": 2}}, [], "ab"),
        ({"a": {"mongodb_serial": 3}, "c": {"mongodb_serial": 1}}, ["--limit", "b,c,d"], "b"),
    ],
)
def test_the_first_value_in_the_run_decides(tmp_path, variables, arguments, expected):
    assert started(tmp_path, fleet(**variables), *arguments) == expected


def test_the_order_is_that_of_the_clusters_and_not_of_all_hosts(tmp_path):
    inventory = "canary: {hosts: {b: }}\nmongodb: {hosts: {a: {mongodb_serial: 1}, b: {mongodb_serial: 2}}}"
    assert failed(output_of(tmp_path, inventory, "restart").stdout) == "a"


def test_an_import_may_name_a_variable_of_the_inventory(tmp_path):
    (site := tmp_path / "site.yml").write_text(yaml.safe_dump([RESTART | {"vars": {"mongodb_serial": "{{ batch }}"}}]))
    assert started(tmp_path, fleet(all={"batch": 2}), playbook=site) == "ab"


@pytest.mark.parametrize(("variables", "reached"), [({"a": {"mongodb_serial": 2}}, 0), ({}, 3)])
def test_a_failure_in_an_earlier_play_stops_all_batches_and_nothing_else(tmp_path, variables, reached):
    check = {"hosts": "mongodb", "gather_facts": False, "tasks": [{"fail": None, "when": "inventory_hostname == 'a'"}]}
    (site := tmp_path / "site.yml").write_text(yaml.safe_dump([check, RESTART]))
    output = output_of(tmp_path, yaml.safe_dump({"mongodb": fleet(**variables)}), site).stdout
    assert len(re.findall(r"^fatal: .*There is no kubeconfig", output, re.MULTILINE)) == reached
    assert ("Not started, because a" in output) == (not reached)


@pytest.mark.parametrize("option", ["--syntax-check", "--list-hosts", "--list-tasks"])
def test_options_that_run_no_play(tmp_path, option):
    done = output_of(tmp_path, yaml.safe_dump({"mongodb": fleet()}), "deploy", option)
    assert (done.returncode, "playbook:" in done.stdout) == (0, True), done.stderr


def test_a_value_that_is_no_size_is_named_before_any_task(tmp_path):
    done = output_of(tmp_path, "mongodb: {hosts: {a: {mongodb_serial: two}}}", "restart")
    assert done.returncode and "TASK" not in done.stdout
    assert "mongodb_serial[0]: 'two' is not valid" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("value", "sizes"),
    [
        *((nothing, []) for nothing in (None, "", " ", 0, "0", False, [])),
        *((one, ["2"]) for one in (2, "2", " 2 ", 2.0, [2])),
        *((two, ["1", "25%"]) for two in ([1, "25%"], "1,25%", "[1, 25%]")),
        (-1, ["-1"]),
    ],
)
def test_sizes_as_people_write_them(value, sizes):
    assert batch_sizes(value) == sizes


@pytest.mark.parametrize("value", ["1.5", 1.5, "2 %", {"size": 2}, [[1]], True])
def test_what_is_no_size(value):
    with pytest.raises(InputError, match="mongodb_serial"):
        batch_sizes(value)

"""Each of these gets one clear error, and not even a namespace is made."""

import socket

import pytest

from integration.harness import kubectl, lab_only, replset
from integration.proxy import current_kubeconfig


def assert_refused(site, *words, **options):
    output = site.fails(**options)
    assert output.count("fatal:") == 1
    for word in words:
        assert word in output
    assert site.namespace not in kubectl("get", "namespaces")
    return output


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"replsets": [replset(storge={})]}, ["mongodb_replsets[0].storge", "Did you mean 'storage'?"]),
        ({"namspace": "x"}, ["mongodb_namspace", "Did you mean 'mongodb_namespace'?"]),
        ({"replsets": [replset(storage={"class": "nonesuch"})]}, ["mongodb_replsets[0].storage.class", "nonesuch"]),
        ({"replsets": [replset(hook_script={"script": "echo ${#x}"})]}, ["mongodb_replsets", "!unsafe"]),
        ({"replsets": [replset(tolerations=[{"kye": "a"}])]}, ["StatefulSet db-rs0", "tolerations[0].kye"]),
        ({"kube_server": "https://elsewhere.invalid"}, ["mongodb_kube_server", "elsewhere.invalid"]),
        ({"context": "nonesuch"}, ["kubeconfig", "nonesuch"]),
        ({"kubeconfig": "/nonesuch"}, ["There is no kubeconfig at /nonesuch"]),
    ],
    ids=["key", "variable", "class", "jinja", "native", "server", "context", "kubeconfig"],
)
def test_a_wrong_variable_is_named(fresh, variables, words):
    fresh.variables |= variables
    assert_refused(fresh, *words)


def test_a_plan_id_after_a_space_does_not_approve_any_plan(fresh):
    assert "0123456789" not in assert_refused(fresh, "mongodb_plan_id: Ansible cuts", plan_id=" 0123456789")


def test_a_report_is_not_written_to_half_of_its_path(fresh, tmp_path):
    assert_refused(fresh, "mongodb_report: Ansible cuts", playbook="status", report=tmp_path / "fleet page.html")
    assert not (tmp_path / "fleet").exists()


def test_a_cut_value_that_a_later_one_replaces_does_no_harm(fresh):
    assert fresh.run("--check", "-e", '{"mongodb_only": ["replsets", "users"]}', only="replsets, users").changed


def test_an_unreachable_api_is_named_and_no_other_is_tried(fresh):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        host = f"https://127.0.0.1:{unheard.getsockname()[1]}"
        assert_refused(fresh, f"Cannot reach the Kubernetes API at {host}", env={"K8S_AUTH_HOST": host})


@lab_only
def test_a_refused_token_is_not_replaced_by_the_kubeconfigs(fresh):
    host = current_kubeconfig()["clusters"][0]["cluster"]["server"]
    env = {"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": "expired", "K8S_AUTH_VERIFY_SSL": "False"}
    assert_refused(fresh, "refused the credentials", env=env)


def test_a_name_that_another_owner_has_is_refused(fresh):
    fresh.create_namespace().create("Service", "db-rs0", spec={"clusterIP": "None"})
    assert "Service db-rs0 exists and belongs to someone else" in fresh.refused()


def test_a_fleet_in_batches_stops_at_the_first_failure(fresh):
    output = fresh.fails("--check", hosts={"a": {"mongodb_serial": 2}, "b": {"mongodb_labels": "x"}, "c": {}})
    assert "a: would create" in output
    assert "Not started, because b failed" in output
    assert "c: would create" not in output

"""Rotations on a replica set, and the loss of its majority."""

import pytest

from integration import rotations, stranding
from integration.harness import eventually, lab_only, long

pytestmark = lab_only


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site().confined()
    site.run()
    return site


def test_certificates_are_loaded_with_no_restart(site):
    rotations.certificates(site)


def test_the_ca_goes_through_a_phase_that_trusts_both(site):
    rotations.ca(site)


@long
def test_the_keyfile_goes_through_a_phase_with_both_keys(site):
    plan = site.run("--check", playbook="rotate", rotate="keyfile")
    assert len(plan.named("would restart")) == 6
    assert "allow_disruption" in site.refused(playbook="rotate", rotate="keyfile", allow_disruption="none")
    rotations.keyfile(site)


def test_passwords_are_replaced(site):
    rotations.passwords(site)
    rotations.assert_no_secret_in_process_lists(site)


def test_members_that_return_after_a_recovery_form_no_second_primary(site):
    site.mongo("rs0", {"insert": "kept", "documents": [{"_id": 1}], "writeConcern": {"w": 3}}, "app")
    assert "every replica set has a primary" in site.run(playbook="recover", recover="majority", confirm="db").steps
    stranding.leave_one_of_three(site)
    shown = site.run("--check", playbook="recover", recover="majority").steps
    assert [step for step in shown if step.startswith("db-rs0-2: last write at 20")]
    assert "mongodb_confirm" in site.refused(playbook="recover", recover="majority", members="db-rs0-2")
    assert "mongodb_members=db-rs0-2" in site.refused(playbook="recover", recover="majority", confirm="db")
    site.run(playbook="recover", recover="majority", members="db-rs0-2", confirm="db")
    site.mongo("rs0", {"insert": "kept", "documents": [{"_id": 2}], "writeConcern": {"w": "majority"}}, "app")
    uids = site.uids()
    stranding.release(site)
    for pod in ("db-rs0-0", "db-rs0-1"):
        eventually(lambda pod=pod: "Waiting for connections" in site.kubectl("logs", pod, check=False))
        assert "setName" not in site.mongo(pod, {"hello": 1})
        assert "WiredTiger" in site.kubectl("exec", pod, "--", "bash", "-c", "ls /data/db/.fenced-*")
    site.run()
    assert site.replaced_since(uids) == set()
    assert [member["votes"] for member in site.members().values()] == [1, 1, 1]
    assert site.documents("db-rs0-0", "app", "kept") == [{"_id": 1}, {"_id": 2}]
    assert site.run().changed == 0


@long
def test_a_set_that_lost_two_of_three_volumes_takes_writes_again(site):
    site.keep(1, 2, w=3)
    site.kubectl("delete", "pvc", "mongod-data-db-rs0-0", "mongod-data-db-rs0-1", "--wait=false")
    stranding.leave_one_of_three(site)
    site.run(playbook="recover", recover="majority", confirm="db")
    stranding.release(site)
    site.run()
    assert site.probe()["with_secret"] == "hello"
    assert site.documents("db-rs0-1", "app", "kept") == [{"_id": 1}, {"_id": 2}]

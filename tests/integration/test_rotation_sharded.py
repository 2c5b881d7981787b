"""Users, rotations and a pause on a sharded cluster."""

import pytest

from integration import rotations
from integration.harness import lab_only, long

pytestmark = [lab_only, long]


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site(config_server={"storage": {"size": "1Gi"}}, users=[{"name": "app", "db": "app", "roles": "read"}])
    site.run()
    return site


@pytest.fixture
def app_may_write(site):
    with site.arranged():
        site.variables["users"][0]["roles"] = "readWrite"


def test_a_users_roles_change_on_every_router_at_once(site):
    assert site.login("app") == ["read@app"]
    site.variables["users"][0]["roles"] = "readWrite"
    site.run()
    assert site.probe("app")["with_secret"] == "hello"


@pytest.mark.timeout(1200)  # A new keyfile takes 16 restarts, and each waits 30 s for the DNS cache.
@pytest.mark.parametrize("rotation", ["certificates", "ca", "keyfile", "passwords"])
@pytest.mark.usefixtures("app_may_write")
def test_a_rotation_fails_no_write(site, rotation):
    getattr(rotations, rotation)(site)
    assert site.login("app") == ["readWrite@app"]
    assert site.mongo("mongos", {"balancerStatus": 1})["mode"] != "off"


def test_a_pause_goes_in_order_and_keeps_the_data(site):
    rotations.assert_no_secret_in_process_lists(site)
    site.mongo("mongos", {"insert": "things", "documents": [{}]}, "app")
    things = site.documents("mongos", "app", "things")
    assert site.run(paused="true").named("stop") == ["db-mongos", "db-rs0", "db-cfg"]
    site.run()
    assert site.documents("mongos", "app", "things") == things != []


@pytest.mark.usefixtures("app_may_write")
def test_lost_secrets_are_recovered(site):
    site.kubectl("delete", "secret", "--all")
    site.run(playbook="recover", recover="credentials", confirm="db")
    assert site.probe("app")["with_secret"] == "hello"
    assert site.run().changed == 0

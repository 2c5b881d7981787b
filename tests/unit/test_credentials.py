"""Certificates, Secrets and the built-in users."""

import base64
from datetime import timedelta

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.accounts.plan.credentials import plan_credentials
from plugins.module_utils._features.accounts.plan.users import plan_users
from plugins.module_utils._features.tls.manifests.certificates import KeyPair, defect, new_ca, new_server_pair
from plugins.module_utils._model.kubernetes.secrets import secret, secret_value
from plugins.module_utils._model.reports import Accounts
from unit.namespace import NOW, Namespace, claim, cluster, deployed, replset, resource, texts

AUTHORITY, STRANGER = new_ca(cluster(), NOW), new_ca(cluster(), NOW)
SERVER = new_server_pair(cluster(tls={"extra_names": ["10.0.0.1"]}), AUTHORITY, NOW)
MEMBER = "db-rs0-7.db-rs0.mongodb.svc.cluster.local"
SOUND = {"pair": SERVER, "ca": AUTHORITY.certificate, "names": [MEMBER, "localhost", "10.0.0.1"], "now": NOW}


@pytest.mark.parametrize(
    "change", [{}, {"now": NOW - timedelta(minutes=30)}, {"ca": STRANGER.certificate + AUTHORITY.certificate}]
)
def test_a_generated_certificate_has_no_defect(change):
    assert defect(**SOUND | change) is None


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"pair": KeyPair("junk", SERVER.key)}, "must hold PEM"),
        ({"ca": ""}, "must hold PEM"),
        ({"pair": KeyPair(SERVER.certificate, STRANGER.key)}, "not the key"),
        ({"now": NOW + timedelta(days=3651)}, "valid from"),
        ({"now": NOW - timedelta(days=1)}, "valid from"),
        ({"ca": STRANGER.certificate}, "no CA"),
        ({"names": [f"deeper.{MEMBER}"]}, "lacks the name deeper."),
    ],
)
def test_a_defect_is_named(change, says):
    assert says in defect(**SOUND | change)


def test_a_trusted_certificate_in_the_chain_counts_only_if_it_signed_the_one_before():
    pair = KeyPair(SERVER.certificate + STRANGER.certificate, SERVER.key)
    assert "no CA" in str(defect(**SOUND | {"pair": pair, "ca": STRANGER.certificate}))


def test_credentials_are_generated_once_and_stay_out_of_the_steps_words():
    steps = plan_credentials(Namespace(), cluster(), NOW)
    namespace = Namespace().carry_out(steps)
    stored = namespace.get("Secret", "db-admin-connection")
    assert stored["data"].keys() == {"username", "password", "connectionStringStandard", "ca.crt"}
    assert secret_value(stored, "password") not in str(texts(steps))
    assert plan_credentials(namespace, cluster(), NOW) == []


@pytest.mark.parametrize(
    "name", ["mongodb-keyfile", "ca-cert", "admin-connection", "monitor-connection", "mongodb-manager"]
)
def test_a_lost_secret_is_not_generated_again_for_an_existing_cluster(name):
    namespace = deployed(mongos={})
    del namespace.items["Secret", f"db-{name}"]
    with pytest.raises(Refusal, match=f"Secret db-{name} is missing.*never generated over existing data"):
        plan_credentials(namespace, cluster(mongos={}), NOW)


@pytest.mark.parametrize("name", ["mongod-data-db-rs0-0", "mongod-data-db-rs0-hidden-3"])
def test_an_old_claim_alone_forbids_new_credentials(name):
    with pytest.raises(Refusal, match=f"PersistentVolumeClaim {name} exists"):
        plan_credentials(Namespace(claim(name)), cluster(), NOW)


def test_another_clusters_claim_does_not():
    assert len(plan_credentials(Namespace(claim("mongod-data-db-rs0-two-rs0-0")), cluster(), NOW)) == 5


def test_somebody_elses_secret_is_not_taken_over():
    with pytest.raises(Refusal, match="Secret db-mongodb-keyfile exists and belongs to someone else"):
        plan_credentials(Namespace(resource("Secret", "db-mongodb-keyfile")), cluster(), NOW)


def test_a_new_name_reissues_only_the_server_certificate():
    steps = plan_credentials(deployed(), cluster(tls={"extra_names": "db.example"}), NOW)
    assert [step.wanted["metadata"]["name"] for step in steps] == ["db-ssl"]


def test_scaling_updates_connection_strings_and_keeps_passwords():
    steps = plan_credentials(deployed(), cluster(**replset(size=5)), NOW)
    assert texts(steps) == [
        f"update Secret db-{user}-connection: data.connectionStringStandard" for user in ("admin", "monitor")
    ]


def own_secret(**changes):
    values = {"tls.crt": SERVER.certificate, "tls.key": SERVER.key, "ca.crt": AUTHORITY.certificate}
    return Namespace(secret(cluster(), "own", values | changes))


def test_a_users_ca_is_handed_to_clients():
    namespace = own_secret()
    namespace.carry_out(plan_credentials(namespace, cluster(tls={"secret_name": "own"}), NOW))
    assert secret_value(namespace.get("Secret", "db-admin-connection"), "ca.crt") == AUTHORITY.certificate
    assert namespace.get("Secret", "db-ca-cert") is None


@pytest.mark.parametrize(
    ("namespace", "variables", "says"),
    [
        (Namespace(), {}, "no Secret own"),
        (own_secret(**{"ca.crt": ""}), {}, "no key ca.crt"),
        (own_secret(), {"mongos": {}}, "lacks the name db-cfg-0"),
    ],
)
def test_a_users_certificate_is_checked_first(namespace, variables, says):
    with pytest.raises(InputError, match=f"^mongodb_tls.secret_name: .*{says}"):
        plan_credentials(namespace, cluster(tls={"secret_name": "own"}, **variables), NOW)


def test_a_shard_gets_the_monitor_and_the_config_servers_get_all_users():
    spec, namespace = cluster(mongos={}), deployed(mongos={})
    names = [
        [step.command["createUser"] for step in plan_users(namespace, spec, component, Accounts())]
        for component in spec.replsets
    ]
    assert names == [["admin", "monitor", "operatorless"], ["monitor"]]


@pytest.mark.parametrize(
    ("password", "role", "expected"),
    [
        ("pencil", "root", []),
        ("crayon", "root", ["correct the password of user admin on db-rs0"]),
        ("pencil", "read", ["correct the roles of user admin on db-rs0"]),
    ],
)
def test_a_user_is_corrected_only_where_it_differs(password, role, expected):
    # The example of RFC 7677, whose password is "pencil".
    key = "WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY="
    stored = {"salt": "W22ZaJ0SNY7soEsUEjb6gQ==", "iterationCount": 4096, "storedKey": key}
    credentials = {"SCRAM-SHA-1": {}, "SCRAM-SHA-256": stored}
    user = {"user": "admin", "roles": [{"db": "admin", "role": role}], "credentials": credentials}
    data = {"password": base64.b64encode(password.encode()).decode()}
    namespace, spec = Namespace(resource("Secret", "db-admin-connection", data=data)), cluster()
    steps = plan_users(namespace, spec, spec.home, Accounts({"admin.admin": user}))
    assert [text for text in texts(steps) if "user admin" in text] == expected

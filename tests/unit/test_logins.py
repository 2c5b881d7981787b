"""External users and their certificates, restrictions, and passwords that change with no gap."""

from datetime import timedelta

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._features.accounts.plan.connections import subject_warnings
from plugins.module_utils._features.accounts.plan.credentials import Asked, plan_credentials
from plugins.module_utils._features.accounts.plan.overlap import overlapping_logins, plan_overlap
from plugins.module_utils._features.accounts.plan.passwords import plan_new_passwords, plan_passwords
from plugins.module_utils._features.tls.manifests.certificates import is_signed
from plugins.module_utils._features.tls.manifests.subjects import subject_of, user_name
from plugins.module_utils._model.kubernetes.secrets import secret_value
from unit import test_certificates
from unit.namespace import NOW, scram, texts
from unit.test_accounts import APP, Site

NAME = "CN=app,OU=shop"
EXTERNAL = {"name": NAME, "db": "$external", "roles": ["readWrite@shop"]}
LATER = NOW + timedelta(seconds=601)


def held(site, user):
    live = site.namespace.get("Secret", site.spec(users=[user]).users[0].secret)
    return {key: secret_value(live, key) for key in live["data"]}


@pytest.mark.parametrize(
    "name", [NAME, r"CN=trail\ ,O=x", r"CN=J\C3\BCrgen,O=a\, b", "emailAddress=a@b.c,CN=a=b,street=x,UID=u,DC=d,C=DE"]
)
def test_an_x509_user_gets_a_certificate_and_no_password(name):
    site = Site(users=[user := EXTERNAL | {"name": name}])
    found = held(site, user)
    assert found.keys() == {"username", "connectionStringStandard", "ca.crt", "tls.crt", "tls.key", "tls.pem"}
    assert user_name(subject_of(found["tls.crt"])) == name and is_signed(found["tls.crt"], found["ca.crt"])
    assert found["connectionStringStandard"].endswith("authSource=%24external&tls=true&authMechanism=MONGODB-X509")
    assert site.accounts.users[f"$external.{name}"] == {"roles": [{"role": "readWrite", "db": "shop"}]}
    assert site.deploy(users=[user]) == plan_credentials(site.namespace, site.spec(users=[user]), NOW) == []


@pytest.mark.parametrize("user", [{"name": "bob"}, {"name": "uid=bob,ou=people", "client_certificate": False}])
def test_a_user_of_ldap_gets_neither(user):
    site = Site(users=[user := EXTERNAL | user])
    assert held(site, user).keys() == {"username", "connectionStringStandard", "ca.crt"}
    assert site.deploy(users=[user]) == []
    with pytest.raises(InputError, match="no password, and no certificate of ours"):
        plan_new_passwords(site.namespace, site.spec(users=[user]), [user["name"]], NOW)


@pytest.mark.parametrize(
    ("user", "says"),
    [
        *(({"name": typed}, f"as '{NAME}'") for typed in ("CN=app, OU=shop", "cn = app,ou = shop", "/OU=shop/CN=app")),
        *(({"name": typed}, f"as '{NAME}'") for typed in ("subject=OU = shop, CN = app", f"subject={NAME}")),
        ({"name": "CN=Jürgen"}, r"as 'CN=J\\C3\\BCrgen'"),
        ({"name": "CN=app,OU=db members,O=mongodb"}, "keeps this O and OU"),
        ({"name": "CN=no user,OU=db clients,O=mongodb"}, "keeps this O and OU"),
        ({"name": "bob", "client_certificate": True}, "must then be its subject"),
    ],
)
def test_a_name_with_which_no_login_would_work_is_refused(user, says):
    with pytest.raises(InputError, match=says):
        Site(users=[EXTERNAL | user])


@pytest.mark.parametrize(
    "name", ['O = "Acme, Inc.", CN = app', "CN=app,O=Acme, Inc.", "CN=app,C=Germany", "CN=a,postalCode=1", "CN=a+UID=7"]
)
def test_a_subject_that_cannot_be_signed_is_warned_of(name):
    site = Site(users=[user := EXTERNAL | {"name": name}])
    assert "tls.pem" not in held(site, user)
    assert "gets no certificate" in subject_warnings(site.spec(users=[user]))[0]
    assert subject_warnings(site.spec(users=[user | {"client_certificate": False}, EXTERNAL])) == []


@pytest.mark.parametrize("how", ["passwords", "certificates", "age"])
def test_a_client_certificate_is_replaced(how):
    site = Site(users=[EXTERNAL])
    before, spec = held(site, EXTERNAL), site.spec(users=[EXTERNAL])
    if how == "passwords":
        site.carry_out(plan_new_passwords(site.namespace, spec, [NAME], NOW))
    else:
        now = NOW + timedelta(days=7 * 365 * (how == "age"))
        site.carry_out(plan_credentials(site.namespace, spec, now, {}, Asked(certificate=how == "certificates")))
    after = held(site, EXTERNAL)
    assert {key for key in after if after[key] != before[key]} == {"tls.crt", "tls.key", "tls.pem"}


@pytest.mark.parametrize("killed_after", range(14))
def test_every_server_accepts_every_clients_certificate_all_through_a_new_ca(killed_after):
    site = test_certificates.Site(client_certificates="required")
    site.namespace.carry_out(plan_passwords(site.namespace, site.spec, NOW))
    ca = site.new_ca()

    def take(steps):
        for step in steps:
            site.take(step)
            shown = [secret_value(site.namespace.get("Secret", name), "tls.crt") for name in names]
            assert all(is_signed(one, server.trust) for one in shown for server in site.servers.values()), step.text

    names = list(map(site.spec.connection_secret, ("admin", "monitor", "app")))
    take(site.plan()[:killed_after])
    take(site.plan())
    assert site.plan() == [] and site.trusts == {ca.certificate}


@pytest.mark.parametrize("kind", ["users", "roles"])
def test_restrictions_are_set_mended_and_taken_away(kind):
    plain = {"name": "app"}
    limited = plain | {
        "authentication_restrictions": [{"clientSource": "10.1.2.3/8, ::1", "server_address": ["10.0.0.1"]}]
    }
    site, stored = Site(**{kind: [limited]}), [{"clientSource": ["10.1.2.3/8", "::1"], "serverAddress": ["10.0.0.1"]}]
    accounts, correction = (
        getattr(site.accounts, kind),
        [f"correct the authentication restrictions of {kind[:-1]} app on db-rs0"],
    )
    assert accounts["admin.app"].pop("authenticationRestrictions") == stored
    assert (site.deploy(**{kind: [limited]}), site.deploy(**{kind: [limited]})) == (correction, [])
    assert (site.deploy(**{kind: [plain]}), site.deploy(**{kind: [plain]})) == (correction, [])


def test_a_mechanism_that_was_taken_away_is_drift_unless_the_server_has_its_own_list():
    site = Site(users=[APP])
    del site.accounts.users["shop.app"]["credentials"]["SCRAM-SHA-1"]
    only = {"configuration": {"setParameter": {"authenticationMechanisms": "SCRAM-SHA-256"}}}
    assert site.plan(users=[APP], member_defaults=only) == []
    assert texts(site.plan(users=[APP])) == ["correct the mechanisms of user app of database shop on db-rs0"]


def works(site, login):
    return site.accounts.users.get(f"shop.{login['username']}", {}).get("credentials") == scram(login["password"])


def overlap(site, upcoming=None):
    spec = site.spec(users=[APP])
    upcoming = upcoming or overlapping_logins(site.namespace, spec, [])
    return plan_overlap(site.namespace, spec, upcoming, site.accounts, NOW, 600)


@pytest.mark.parametrize("killed_after", range(5))
def test_the_old_login_and_the_secrets_both_work_until_the_overlap_ends(killed_after):
    site = Site(users=[APP])
    for name in ("app.alt", "app", "app.alt"):
        old, upcoming = held(site, APP), overlapping_logins(site.namespace, site.spec(users=[APP]), [])
        for steps in (
            lambda: overlap(site)[:killed_after],
            lambda: site.plan(users=[APP]),
            lambda to=upcoming: overlap(site, to),
        ):
            for step in steps():
                site.carry_out([step])
                assert works(site, old) and works(site, held(site, APP)), step.text
        assert held(site, APP)["username"] == name and site.plan(users=[APP]) == []
        site.deploy(now=LATER, users=[APP])
        assert works(site, held(site, APP)) and f"shop.{old['username']}" not in site.accounts.users
        assert site.accounts.users[f"shop.{name}"]["roles"] == [{"role": "readWrite", "db": "shop"}]
        assert site.plan(users=[APP]) == plan_credentials(site.namespace, site.spec(users=[APP]), NOW) == []


@pytest.mark.parametrize(
    ("then", "left"), [("rotate", ["app.alt"]), ({"password": "given"}, ["app"]), ({"state": "absent"}, [])]
)
def test_no_earlier_login_outlives_a_plain_rotation_a_given_password_or_its_user(then, left):
    site = Site(users=[APP])
    site.carry_out(overlap(site))
    if then == "rotate":
        site.carry_out(plan_new_passwords(site.namespace, site.spec(users=[APP]), ["app"], NOW))
    site.deploy(now=LATER if "password" in then else NOW, users=[APP if then == "rotate" else APP | then])
    assert [key.removeprefix("shop.") for key in site.accounts.users if key.startswith("shop.")] == left


def test_an_overlap_takes_no_name_of_anothers_and_no_built_in_user():
    site = Site(users=[APP])
    site.accounts.users["shop.app.alt"] = {}
    assert site.plan(users=[APP]) == []
    with pytest.raises(InputError, match="which another user has"):
        overlap(site)
    with pytest.raises(InputError, match="admin is built in"):
        overlapping_logins(site.namespace, site.spec(users=[APP]), ["admin"])


def test_the_second_login_is_still_ours_after_the_record_is_lost():
    site = Site(users=[APP])
    site.carry_out(overlap(site))
    owned = [key for key in site.namespace.get("ConfigMap", "db-mongodb-record")["data"] if key.startswith("user.")]
    site.namespace.patch("ConfigMap", "db-mongodb-record", {"data": dict.fromkeys(owned)})
    site.deploy(now=LATER, users=[APP])
    site.deploy(now=LATER, users=[APP | {"state": "absent"}])
    assert [key for key in site.accounts.users if key.startswith("shop.")] == []


def test_a_lost_secret_of_the_second_login_is_a_matter_of_passwords_and_a_given_one_waits_for_the_users():
    site = Site(users=[APP])
    site.carry_out(overlap(site))
    site.deploy(now=LATER, users=[APP])
    assert plan_credentials(site.namespace, site.spec(users=[APP | {"password": "given"}]), NOW) == []
    del site.namespace.items["Secret", "db-app-connection"]
    site.carry_out(plan_new_passwords(site.namespace, site.spec(users=[APP]), ["app"], NOW))
    assert [step.password_only for step in site.plan(users=[APP])] == [True, True]

"""Users, roles and their passwords: from the inventory to Secrets and MongoDB's commands."""

import random
import re
from urllib.parse import unquote, urlsplit

import pytest

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.accounts.plan.passwords import plan_new_passwords
from plugins.module_utils._features.accounts.plan.users import AccountCommand, plan_accounts
from plugins.module_utils._model.kubernetes.secrets import secret, secret_value
from plugins.module_utils._model.reports import Accounts
from unit.namespace import NOW, cluster, deployed, resource, scram, texts

APP = {"name": "app", "db": "shop", "roles": ["readWrite"]}
REPORTS = {"name": "reports", "privileges": [{"resource": {"db": "shop", "collection": ""}, "actions": ["find"]}]}


class Site:
    """A deployed replica set, and the accounts in it."""

    def __init__(self, **variables):
        self.namespace, self.accounts = deployed(), Accounts()
        self.deploy(**variables)

    def spec(self, **variables):
        return as_recorded(self.namespace, cluster(**variables))

    def plan(self, now=NOW, **variables):
        return plan_accounts(self.namespace, self.spec(**variables), {"rs0": self.accounts}, now)

    def deploy(self, **variables):
        return self.carry_out(self.plan(**variables))

    def carry_out(self, steps):
        self.namespace.carry_out(steps)
        for step in (step for step in steps if isinstance(step, AccountCommand)):
            (verb, name), *fields = step.command.items()
            held, key = self.accounts.users if verb.endswith("User") else self.accounts.roles, f"{step.database}.{name}"
            assert (key in held) != verb.startswith("create"), step.text
            held[key] = dict(fields) | ({"credentials": scram(step.command["pwd"])} if "pwd" in step.command else {})
            if verb.startswith("drop"):
                del held[key]
        return texts(steps)

    def value(self, name, key="password"):
        return secret_value(self.namespace.get("Secret", name), key)


@pytest.mark.parametrize(
    ("users", "says"),
    [
        ([APP, APP], ": .*listed twice"),
        ([{"name": "operatorless"}], "name: the collection keeps"),
        ([{"name": "admin", "roles": ["read"]}], "Only its password"),
        ([{"name": "monitor", "state": "absent"}], "Only its password"),
        ([{"name": "a\udce9"}], "name: "),
        ([APP | {"db": "local"}], "db: MongoDB keeps no user"),
        ([APP | {"db": "$external"}], "roles: .*as in readWrite@shop"),
        ([{"name": "bob", "db": "$external", "password": "hunter2"}], "keeps no password"),
        ([APP | {"client_certificate": True}], "client_certificate: only a user of"),
        ([APP | {"authentication_restrictions": [{}]}], "give at least one address"),
        ([APP | {"authentication_restrictions": [{"client_source": []}]}], "no empty list"),
        ([APP | {"authentication_restrictions": [{"client_source": "app.example"}]}], "not an IP address"),
        ([APP | {"authentication_restrictions": [{"client_source": "10.0.0.0/33"}]}], "not an IP address"),
        *(([APP | {"db": bad}], "db: .*not valid") for bad in ("a.b", "a\udce9")),
        ([APP | {"password": 1234}], "password: .*quote it"),
        ([APP | {"password": "\n"}], "password: it is empty"),
        ([APP | {"password": "hunter2\t"}], "password: .*control character"),
        ([APP | {"password": "hunter2", "password_secret_ref": {"name": "mine"}}], "not both"),
        ([APP | {"password_secret_ref": {"name": "mine"}}], "password_secret_ref: there is no Secret mine"),
        ([APP | {"roles": [{"db": "shop"}]}], "give one 'role'"),
        ([APP | {"roles": ["readwrite"]}], "roles: .*Did you mean 'readWrite'"),
        ([APP | {"roles": ["root@shop"]}], "roles: database shop has no role root"),
    ],
)
def test_a_bad_user_is_named_and_its_password_is_not(users, says):
    with pytest.raises(InputError, match=f"^mongodb_users.*{says}") as raised:
        Site(users=users)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("roles", "says"),
    [
        ([{"name": "read"}], "built-in role"),
        ([{"name": "a", "roles": ["b"]}, {"name": "b", "roles": ["a"]}], "in a circle"),
        ([{"name": "a", "roles": ["b"]}, {"name": "b", "state": "absent"}], "has no role b"),
        ([{"name": "a", "privileges": [{"resource": {"db": "shop"}, "actions": "find"}]}], "give db and collection"),
    ],
)
def test_a_bad_role_is_named(roles, says):
    with pytest.raises(InputError, match=f"^mongodb_roles.*{says}"):
        Site(roles=roles)


def test_a_grant_is_in_the_users_database_unless_it_names_another_or_only_admin_has_it():
    (user,) = cluster(users=[APP | {"roles": "read, read@logs, clusterMonitor"}]).users
    assert [grant["db"] for grant in user.roles] == ["shop", "logs", "admin"]


def test_a_role_is_created_after_those_that_it_inherits_from():
    rng = random.Random(1)
    roles = [{"name": f"r{n}", "roles": [f"r{n - 1}" if n else "read"]} for n in range(6)]
    steps = Site().plan(roles=rng.sample(roles, 6), users=[APP | {"roles": ["r5@admin"]}])
    created = [next(iter(step.command.values())) for step in steps if isinstance(step, AccountCommand)]
    assert created == ["r0", "r1", "r2", "r3", "r4", "r5", "app"]


def test_every_user_gets_a_valid_secret_of_its_own():
    rng = random.Random(2)
    names = {"app_rw", "app-rw", "App", "app", "admin", "é", "_", "x" * 256, "x" * 255}
    names |= {"".join(rng.choices("aA-_.@:/é", k=rng.randint(1, 4))) for _ in range(20)}
    users = [{"name": "app"}, *({"name": name, "db": "shop"} for name in sorted(names))]
    site = Site(users=users)
    parsed = site.spec(users=users).users
    assert len({user.secret for user in parsed} - {"db-admin-connection"}) == len(users)
    assert "db-app-rw-connection" in [user.secret for user in parsed if user.name == "app-rw"]
    for user in parsed:
        assert re.fullmatch("[a-z0-9]([-a-z0-9]{0,251}[a-z0-9])?", user.secret)
        assert site.value(user.secret, "username") == user.name
        assert site.value(user.secret) == site.accounts.users[user.key]["pwd"]
    assert site.plan(users=users) == []


def test_a_user_keeps_its_secret_when_a_namesake_comes():
    site, users = Site(users=[APP]), [{"name": "app"}, APP]
    password = site.value("db-app-connection")
    site.deploy(users=users)
    assert [user.secret == "db-app-connection" for user in site.spec(users=users).users] == [False, True]
    assert site.value("db-app-connection") == password != site.accounts.users["admin.app"]["pwd"]


@pytest.mark.parametrize("password", ["p@ss:w/rd?#%41 +", "I\u00adX\u00a0\u2168"])
@pytest.mark.parametrize("user", [APP, {"name": "admin"}])
def test_a_new_password_is_set_once_and_an_unchanged_one_never(user, password):
    site, users = Site(users=[user | {"password": "old"}]), [user | {"password": password}]
    assert site.plan(users=[user | {"password": "old"}]) == site.plan(users=[user]) == []
    written, corrected = site.deploy(users=users)
    assert written.startswith("update Secret") and corrected.startswith("correct the password of user")
    assert password not in written + corrected
    uri = urlsplit(site.value(f"db-{user['name']}-connection", "connectionStringStandard"))
    assert unquote(uri.password) == password
    assert site.plan(users=users) == []


def test_a_password_follows_the_users_secret_without_its_newline():
    site, users = Site(), [APP | {"password_secret_ref": {"name": "mine", "key": "word"}}]
    for word in ("one", "two"):
        site.namespace.add(secret(cluster(), "mine", {"word": f"{word}\n"}))
        site.deploy(users=users)
        assert site.accounts.users["shop.app"]["pwd"] == word


def test_a_run_killed_after_any_step_is_finished_by_the_next():
    present = {"users": [APP | {"roles": ["reports@admin"]}], "roles": [REPORTS]}
    absent = {key: [entry | {"state": "absent"}] for key, (entry,) in present.items()}
    for before, after in (({}, present), (present, absent)):
        for done in range(len(Site(**before).plan(**after))):
            site = Site(**before)
            site.carry_out(site.plan(**after)[:done])
            site.deploy(**after)
            left = {"shop.app" in site.accounts.users, "admin.reports" in site.accounts.roles}
            assert left | {bool(site.value("db-app-connection"))} == {after is present}
            assert site.plan(**after) == []


def test_a_user_that_is_no_longer_listed_stays():
    assert Site(users=[APP], roles=[REPORTS]).plan() == []


def test_somebody_elses_user_is_changed_or_dropped_only_once_adopted():
    site = Site()
    site.accounts.users["shop.app"] = {"roles": [], "credentials": scram("theirs")}
    with pytest.raises(InputError, match="set adopt: true"):
        site.plan(users=[APP])
    assert site.plan(users=[APP | {"state": "absent"}]) == []
    assert site.deploy(users=[APP | {"adopt": True}])[-1].startswith("correct the password and roles of user app")
    assert site.plan(users=[APP]) == []


def test_somebody_elses_secret_does_not_become_a_users():
    site = Site()
    site.namespace.add(resource("Secret", "db-app-connection"))
    with pytest.raises(Refusal, match="belongs to someone else"):
        site.plan(users=[APP])


def test_privileges_are_corrected_once():
    site = Site(roles=[REPORTS])
    site.accounts.roles["admin.reports"]["privileges"] = []
    assert site.deploy(roles=[REPORTS]) == ["correct the privileges of role reports on db-rs0"]
    assert site.plan(roles=[REPORTS]) == []


def test_a_lost_password_is_replaced_only_by_rotating_it():
    site = Site(users=[APP])
    del site.namespace.items["Secret", "db-app-connection"]
    with pytest.raises(Refusal, match="would lock the clients of app out"):
        site.plan(users=[APP])
    site.carry_out(plan_new_passwords(site.namespace, site.spec(users=[APP]), ["app"], NOW))
    assert site.deploy(users=[APP]) == ["correct the password of user app of database shop on db-rs0"]


def test_only_generated_passwords_are_rotated():
    users = [APP, {"name": "given", "password": "mine"}, {"name": "monitor", "password": "mine"}]
    site = Site(users=users)

    def rotated(*names):
        steps = plan_new_passwords(site.namespace, site.spec(users=users), names, NOW)
        return [step.wanted["metadata"]["name"] for step in steps]

    assert rotated() == ["db-admin-connection", "db-app-connection"]
    assert rotated("shop.app") == ["db-app-connection"]
    with pytest.raises(InputError, match="sets the password of given"):
        rotated("given")
    with pytest.raises(InputError, match="Did you mean 'app'"):
        rotated("ap")


@pytest.mark.parametrize("slip", ["password:hunter2", "password=hunter2"])
def test_a_password_that_yaml_took_for_part_of_its_key_is_not_shown(slip):
    with pytest.raises(InputError) as raised:
        cluster(users=[{"name": "app", slip: None}])
    assert str(raised.value) == "mongodb_users[0].password: put a colon and a space between it and its value."

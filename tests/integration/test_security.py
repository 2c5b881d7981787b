"""A cluster that begins with x509, required client certificates, external users and a network policy."""

import json
import time

import pytest

from integration.harness import eventually, lab_only, long, replset
from integration.shop import assert_stocked, restore, stock, take, with_backups

pytestmark = lab_only
SERVICE = {"name": "CN=orders\\, Inc,OU=shop", "db": "$external", "roles": ["readWrite@app"]}
APP = {"name": "app", "db": "app", "roles": ["readWrite"]}
SECURED = {"member_auth": "x509", "client_certificates": "required"}


@pytest.fixture(scope="module")
def site(new_site):
    clients = [{"namespaceSelector": {}, "podSelector": {"matchLabels": {"app": "web"}, "matchExpressions": []}}]
    site = new_site(replsets=[replset(size=1, storage={"size": "2Gi"})], tls=dict(SECURED), users=[SERVICE, dict(APP)])
    site.variables["network_policy"] = {"clients": clients}
    with_backups(site.confined(), "mongodump").quietly()
    return site


def services_secret(site):
    return site.secret(next(name for name in site.all("secret") if name.startswith("db-cn-orders")))


def test_a_driver_logs_in_with_only_an_x509_users_secret_and_not_without_a_certificate(site):
    assert site.login(secret=services_secret(site)) == site.login("app") == ["readWrite@app"]
    bare = {key: value for key, value in site.secret("db-app-connection").items() if key != "tls.pem"}
    assert site.login(secret=bare) == "ServerSelectionTimeoutError"
    borrowed = services_secret(site) | {"tls.pem": site.secret("db-app-connection")["tls.pem"]}
    assert site.login(secret=borrowed) in (11, 18)
    assert site.run().changed == 0
    assert site.status(env=site.account("observe"))[1]["db"]["state"] == "ok"


def test_what_was_changed_by_hand_is_drift_and_is_mended(site):
    site.mongo("rs0", {"updateUser": "app", "mechanisms": ["SCRAM-SHA-256"]}, "app")
    shut = [{"clientSource": ["192.0.2.1"]}]
    site.mongo("rs0", {"updateUser": SERVICE["name"], "authenticationRestrictions": shut}, "$external")
    widened = '[{"op": "add", "path": "/spec/ingress/0/ports/-", "value": {"port": 22}}]'
    site.kubectl("patch", "networkpolicy", "db-mongodb", "--type=json", "-p", widened)
    assert len(site.status()[1]["db"]["drift"]) == 3
    with site.edited():
        site.variables["users"][1]["authentication_restrictions"] = shut
        site.run()
        assert (site.login(secret=services_secret(site)), site.login("app")) == (["readWrite@app"], 18)
        assert site.run().changed == 0
    site.run()


def test_a_password_changes_with_no_gap(site):
    old = site.secret("db-app-connection")
    asked = {"playbook": "rotate", "rotate": "passwords", "rotate_users": "app"}
    site.kill_at("to take up the new logins", **asked, rotate_overlap=30)
    site.expire_lock()
    assert site.login(secret=old) == site.login("app") == ["readWrite@app"]
    new = site.secret("db-app-connection")
    assert (new["username"], new["password"] != old["password"]) == ("app.alt", True)
    site.quietly(**asked, rotate_overlap=1)
    assert (site.login(secret=old), site.login(secret=new), site.login("app")) == (18, 18, ["readWrite@app"])
    assert site.run().changed == 0


@long
def test_backups_restores_and_a_drill_present_a_certificate(site):
    stock(site)
    name = take(site)
    for part in ("", "shop.orders"):
        site.mongo("rs0", {"drop": "orders"}, "shop")
        assert "rehearse" not in restore(site, restore_from=name, restore_namespaces=part).output
        assert_stocked(site)
    assert site.login(secret=services_secret(site)) == ["readWrite@app"]
    site.quietly(playbook="drill")


@long
def test_rotate_replaces_the_clients_certificates_and_a_new_ca_ends_the_old_ones(site):
    first = services_secret(site)
    by_name = json.dumps({"mongodb_rotate_users": SERVICE["name"]})
    site.quietly(f"--extra-vars={by_name}", playbook="rotate", rotate="passwords")
    assert services_secret(site)["tls.pem"] != first["tls.pem"]
    first = services_secret(site)
    site.quietly(playbook="rotate", rotate="certificates")
    assert services_secret(site)["tls.pem"] != first["tls.pem"]
    site.quietly(playbook="rotate", rotate="ca")
    latest = services_secret(site)
    assert site.login(secret=latest) == ["readWrite@app"]
    assert site.login(secret=latest | {"tls.pem": first["tls.pem"]}) == "ServerSelectionTimeoutError"
    assert site.run().changed == 0


@long
def test_a_certificate_that_has_expired_is_replaced_though_runs_log_in_with_it(site):
    with site.edited():
        site.variables["tls"]["duration"] = "1m"
        site.run()
    time.sleep(62)
    assert site.login() == "ServerSelectionTimeoutError"
    site.run()
    assert site.login() == ["root@admin"]
    eventually(lambda: "db-rs0-0" in site.ready())


@pytest.mark.parametrize(
    "variables", [{"encryption": True}, {"member_defaults": {"configuration": "auditLog.format: JSON"}}]
)
def test_another_editions_settings_are_refused_before_any_write(site, variables):
    with site.edited():
        site.variables |= variables
        assert "is MongoDB's Community server" in site.refused()


@long
def test_a_password_in_the_configuration_reaches_the_server_and_no_config_map(site):
    for word in ("first: 'secret' & more", "second-secret"):
        site.rs0["configuration"] = {"net.tls.certificateKeyFilePassword": word}
        assert word not in site.quietly().output + str(site.all("configmap,statefulset,pod,controllerrevision"))
        assert "certificateKeyFilePassword" in site.mongo("rs0", {"getCmdLineOpts": 1})["parsed"]["net"]["tls"]
        assert word in site.kubectl("exec", "db-rs0-0", "--", "cat", "/run/operatorless/server.conf")
    assert [name for name in site.all("secret") if "passwords" in name] == ["db-rs0-passwords-2"]
    assert site.run().changed == 0

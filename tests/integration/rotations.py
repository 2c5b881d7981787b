"""Each rotation, killed once and beside a writer, for a cluster of any layout."""

import pytest

from plugins.module_utils._model.kubernetes.pods import component_pods
from plugins.module_utils._mongodb.server import LoginRefused


def served(site):
    with site.servers() as (servers, cluster, objects):
        return {
            report.certificate
            for found in servers.reports(objects, cluster.components).values()
            for report in found.values()
        }


def rotate(site, what, kill_at):
    site.kill_at(kill_at, playbook="rotate", rotate=what)
    site.expire_lock()
    return site.quietly(playbook="rotate", rotate=what)


def certificates(site):
    uids, before = site.uids(), served(site)
    with site.writer():
        rotate(site, "certificates", "load the new certificate")
    assert served(site) == {site.secret("db-ssl")["tls.crt"]} != before
    assert site.replaced_since(uids) == set()


def ca(site):
    uids, old = site.uids(), site.secret("db-admin-connection")
    with site.writer():
        site.kill_at("write the new certificate", playbook="rotate", rotate="ca")
        site.expire_lock()
        both, coming = site.secret("db-admin-connection"), site.secret("db-ca-cert")["tls.crt"]
        assert both["ca.crt"] == old["ca.crt"] + coming
        site.quietly(playbook="rotate", rotate="ca")
    assert site.secret("db-monitor-connection")["ca.crt"] == site.secret("db-ssl")["ca.crt"] == coming
    assert site.login(secret=old) == "ServerSelectionTimeoutError"
    assert site.login(secret=both) == site.login() == ["root@admin"]
    assert site.replaced_since(uids) == set()


def keyfile(site):
    """Its writer connects anew after each restart, and so also proves the certificates that earlier tests loaded."""
    old = site.secret("db-mongodb-keyfile")["mongodb-key"]
    with site.writer():
        site.kill_at("restart db-rs0", playbook="rotate", rotate="keyfile")
        site.expire_lock()
        site.kill_at("take the old key out", playbook="rotate", rotate="keyfile")
        site.expire_lock()
        site.quietly()
    with site.servers() as (servers, cluster, objects):
        for component in cluster.replsets:
            for pod in component_pods(objects, cluster, component).values():
                with pytest.raises(LoginRefused):
                    servers.try_key(component, pod, old)
    assert site.run().changed == 0


def passwords(site):
    old = {user: site.secret(f"db-{user}-connection") for user in ("admin", "monitor")}
    with site.writer():
        rotate(site, "passwords", "correct the password")
    for user, secret in old.items():
        assert site.login(secret=secret) == 18
        assert isinstance(site.login(user), list)
    assert site.run().changed == 0


def assert_no_secret_in_process_lists(site):
    hidden = site.secret_values()
    for pod in site.ready():
        listed = site.kubectl("exec", pod, "--", "bash", "-c", "cat /proc/[0-9]*/cmdline 2>/dev/null || true")
        assert "--config" in listed and [value for value in hidden if value in listed] == []

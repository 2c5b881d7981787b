"""Renewal, certificates from elsewhere, and the TLS mode."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from integration.harness import eventually, lab_only, long
from integration.rotations import served
from lab import cert_manager
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.tls.manifests.certificates import new_ca, new_server_pair, validity

pytestmark = [lab_only, long]


@pytest.fixture(scope="module")
def site(new_site):
    return new_site(tls={"mode": "disabled"})


@pytest.fixture
def tls_required(site):
    with site.arranged():
        site.variables["tls"]["mode"] = "requireTLS"


def issue(site, name, ca, namespace=None, age=timedelta()):
    spec = parse_cluster({"name": "db", "namespace": namespace or site.namespace, "tls": {"duration": "30d"}})
    pair = new_server_pair(spec, ca, datetime.now(UTC) - age)
    site.kubectl("delete", "secret", name, "--ignore-not-found")
    site.create("Secret", name, stringData={"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": ca.certificate})
    return pair.certificate


def ca():
    return new_ca(parse_cluster({"name": "company"}), datetime.now(UTC) - timedelta(days=99))


def test_the_mode_moves_one_step_with_each_deploy(site):
    site.deploy_once()
    site.variables["tls"]["mode"] = "requireTLS"
    assert "Deploy with allowTLS first" in site.refused()
    with site.writer():
        site.variables["tls"]["mode"] = "allowTLS"
        site.kill_at("restart db-rs0")
        site.expire_lock()
        assert "tls=false" in site.secret("db-admin-connection")["connectionStringStandard"]
        with site.edited():
            site.variables["tls"]["mode"] = "preferTLS"
            assert "the move to allowTLS is unfinished" in site.fails()
        site.run()
    assert "tls=true" in site.secret("db-admin-connection")["connectionStringStandard"]
    with site.writer():
        for mode in ("preferTLS", "requireTLS"):
            site.variables["tls"]["mode"] = mode
            site.run()
    assert site.probe()["without_tls"] == "ServerSelectionTimeoutError"
    assert site.run().changed == 0


@pytest.mark.usefixtures("tls_required")
def test_ours_is_renewed_at_two_thirds_of_its_life_and_even_once_it_has_expired(site):
    uids = site.uids()
    site.variables["tls"]["duration"] = "1m"
    site.run()
    (first,) = served(site)
    assert site.run().changed == 0
    time.sleep((validity(first)[1] - datetime.now(UTC)).total_seconds() - 19)
    site.run()
    (second,) = served(site) - {first}
    time.sleep((validity(second)[1] - datetime.now(UTC)).total_seconds() + 2)
    assert site.login() == "ServerSelectionTimeoutError"
    del site.variables["tls"]["duration"]
    site.run()
    assert site.login() == ["root@admin"]
    assert site.replaced_since(uids) == set()


def test_one_that_has_expired_can_be_rotated(fresh):
    fresh.rs0["size"], fresh.variables["tls"] = 1, {"duration": "1m"}
    fresh.run()
    (old,) = served(fresh)
    time.sleep(max(0, (validity(old)[1] - datetime.now(UTC)).total_seconds() + 2))
    del fresh.variables["tls"]["duration"]
    fresh.run(playbook="rotate", rotate="certificates", timeout=60)
    assert served(fresh) == {fresh.secret("db-ssl")["tls.crt"]} != {old}


@pytest.mark.usefixtures("tls_required")
def test_a_users_certificate_is_checked_and_then_loaded_even_from_another_ca(site):
    uids, company = site.uids(), ca()
    site.variables["tls"]["secret_name"] = "theirs"
    with site.writer():
        for signer in (company, company, ca()):
            certificate = issue(site, "theirs", signer)
            site.run()
            assert served(site) == {certificate}
            assert site.secret("db-admin-connection")["ca.crt"] == signer.certificate
    issue(site, "theirs", company, namespace="elsewhere")
    assert "it lacks the name" in site.refused()
    issue(site, "theirs", company, age=timedelta(days=40))
    assert "it is valid from" in site.refused()
    assert site.replaced_since(uids) == set()
    site.kubectl("delete", "pod", "db-rs0-1")
    eventually(lambda: len(site.ready()) == 3)
    assert served(site) == {certificate}


@pytest.mark.timeout(1200)  # It may wait for test_cert_manager.py to end.
@pytest.mark.usefixtures("tls_required")
def test_cert_manager_is_asked_and_its_secret_is_awaited(site):
    """The test plays cert-manager's part, so that it runs without the program too."""
    site.variables["tls"] = {"issuer_ref": {"name": "company", "kind": "ClusterIssuer"}}
    with cert_manager.absent():
        assert "has no cert-manager" in site.refused()
        site.define("Certificate", cert_manager.GROUP)
        with site.start() as run:
            assert any("wait for cert-manager" in line for line in run.stdout)
            wanted = site.get("certificate", "db-mongodb")
            assert f"*.db-rs0.{site.namespace}.svc.cluster.local" in wanted["spec"]["dnsNames"]
            certificate = issue(site, wanted["spec"]["secretName"], ca())
            # This definition has no status subresource, so the patch itself makes a generation.
            ready = {"type": "Ready", "status": "True", "observedGeneration": wanted["metadata"]["generation"] + 1}
            site.patch("certificate", "db-mongodb", {"status": {"conditions": [ready]}})
            site.finish(run)
        assert served(site) == {certificate}
        assert site.run().changed == 0

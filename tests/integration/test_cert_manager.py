"""Certificates from real cert-manager."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from integration.harness import ON_LAB, eventually, kubectl, long
from integration.rotations import served
from lab import cert_manager
from plugins.module_utils._features.tls.manifests.certificates import validity

pytestmark = [
    pytest.mark.skipif(not ON_LAB or not os.environ.get(cert_manager.VARIABLE), reason="needs LAB_CERT_MANAGER_DIR"),
    pytest.mark.timeout(1200),  # It may wait for its turn.
    long,
]
VERSION, ISSUED = "cert-manager.io/v1", "db-mongodb-issued"


@pytest.fixture(scope="module")
def site(new_site):
    with cert_manager.running():
        site = new_site(tls={"issuer_ref": {"name": "company"}}).confined()
        site.create("Issuer", "root", VERSION, spec={"selfSigned": {}})
        yield site


def make_ca(site, name):
    spec = {"isCA": True, "commonName": name, "secretName": name, "issuerRef": {"name": "root"}}
    site.create("Certificate", name, VERSION, spec=spec)
    site.kubectl("wait", "--for=condition=Ready", f"certificate/{name}")
    return site.secret(name)


def make_company_issuer(site):
    if "company" not in site.all("issuer"):
        site.create("Issuer", "company", VERSION, spec={"ca": {"secretName": "company"}})


@pytest.fixture(scope="module")
def company(site):
    """The CA of the inventory's issuer."""
    make_company_issuer(site)
    return make_ca(site, "company")


@pytest.fixture
def deployed(site, company):
    site.deploy_once()


def renew(site):
    """As `cmctl renew` does."""
    before = site.get("certificate", "db-mongodb")["status"]
    issuing = {"type": "Issuing", "status": "True", "reason": "ManuallyTriggered", "message": "A test asks for it"}
    patch = json.dumps([{"op": "add", "path": "/status/conditions/-", "value": issuing}])
    site.kubectl("patch", "certificate", "db-mongodb", "--subresource=status", "--type=json", "-p", patch)
    eventually(lambda: site.get("certificate", "db-mongodb")["status"]["revision"] > before["revision"])
    return site.secret(ISSUED)["tls.crt"]


def impatient(site, **tls):
    with site.edited():
        site.variables |= {"timeout": 10, "tls": site.variables["tls"] | tls}
        return site.fails()


def test_what_cert_manager_would_reject_is_refused_before_any_write(site):
    for tls, says in (
        ({"duration": "59m"}, "less than 1h"),
        ({"issuer_ref": {"name": "company", "kind": "Isuer"}}, "must be one of Issuer or ClusterIssuer"),
    ):
        with site.edited():
            site.variables["tls"] |= tls
            assert says in site.refused()


def test_a_missing_issuer_and_then_an_unready_one_are_named(site):
    failure = impatient(site)
    assert "company" in failure and "not found" in failure
    make_company_issuer(site)
    failure = impatient(site)
    assert "issuer does not have a Ready status" in failure and "Issuer company" in failure
    assert site.all("statefulset") == {}


def test_the_first_deploy_serves_what_is_issued_and_the_second_changes_nothing(site, company):
    site.run()
    assert served(site) == {site.secret(ISSUED)["tls.crt"]}
    assert site.secret("db-admin-connection")["ca.crt"] == company["tls.crt"]
    assert site.probe()["with_secret"] == "hello"
    before = site.versions(), site.get("certificate", "db-mongodb")
    assert site.run().changed == 0
    assert (site.versions(), site.get("certificate", "db-mongodb")) == before


@pytest.mark.usefixtures("deployed")
def test_deploy_loads_a_renewal_with_no_restart(site):
    uids, old = site.uids(), served(site)
    with site.writer():
        new = renew(site)
        assert served(site) == old != {new}
        site.run()
    assert served(site) == {new}
    assert site.login() == ["root@admin"]
    assert site.replaced_since(uids) == set()


@pytest.mark.usefixtures("deployed")
def test_rotate_loads_a_renewal_but_makes_no_certificate_and_no_ca(site):
    before = served(site)
    outcome = site.run(playbook="rotate", rotate="certificates")
    assert "No new certificate is made" in outcome.output
    assert (outcome.changed, served(site)) == (0, before)
    new = renew(site)
    site.run(playbook="rotate", rotate="certificates")
    assert served(site) == {new}
    assert "the CA is not ours to replace" in site.refused(playbook="rotate", rotate="ca")


def days_left(site):
    (certificate,) = served(site)
    return pytest.approx((validity(certificate)[1] - datetime.now(UTC)) / timedelta(days=1), abs=1 / 24)


@pytest.mark.usefixtures("deployed")
def test_one_deploy_serves_a_new_duration_and_one_the_default_again(site):
    with site.edited():
        site.variables["tls"]["duration"] = "2d"
        assert "cmctl renew" not in site.run().output
        assert days_left(site) == 2
        assert site.run().changed == 0
    site.run()
    assert days_left(site) == 90


@pytest.mark.usefixtures("deployed")
def test_the_first_duration_of_a_certificate_that_had_none_is_said_to_need_a_renewal(site):
    site.kubectl("patch", "certificate", "db-mongodb", "--type=merge", "-p", '{"spec": {"duration": null}}')
    renew(site)
    site.variables["tls"]["duration"] = "2d"
    assert "cmctl renew" in site.run().output
    assert days_left(site) == 90
    assert any("cmctl renew" in warning for warning in site.status()[1]["db"]["warnings"])
    renew(site)
    assert "cmctl renew" not in site.run().output
    assert days_left(site) == 2


@pytest.mark.usefixtures("deployed")
def test_a_move_to_a_missing_issuer_fails_and_can_be_taken_back(site):
    before = served(site)
    failure = impatient(site, issuer_ref={"name": "absent", "kind": "ClusterIssuer"})
    assert "ClusterIssuer absent" in failure and "not found" in failure
    assert served(site) == before
    site.run()
    assert site.login() == ["root@admin"]


@pytest.mark.usefixtures("deployed")
def test_one_deploy_moves_to_the_ca_of_a_cluster_issuer_with_no_restart(site):
    uids, ca, name = site.uids(), make_ca(site, "group"), site.namespace
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": ca}
    kubectl("-n", cert_manager.CLUSTER_NAMESPACE, "create", "-f", "-", stdin=json.dumps(secret))
    try:
        site.create("ClusterIssuer", name, VERSION, spec={"ca": {"secretName": name}})
        site.variables["tls"]["issuer_ref"] = {"name": name, "kind": "ClusterIssuer"}
        with site.writer():
            site.run()
        assert site.secret("db-admin-connection")["ca.crt"] == ca["tls.crt"]
        assert site.login() == ["root@admin"]
        assert site.replaced_since(uids) == set()
    finally:
        kubectl("-n", cert_manager.CLUSTER_NAMESPACE, "delete", "secret", name)
    site.create("Issuer", "group", VERSION, spec={"ca": {"secretName": "group"}})
    site.variables["tls"]["issuer_ref"] = {"name": "group"}


@pytest.mark.usefixtures("deployed")
def test_one_deploy_serves_added_names(site):
    site.variables["tls"]["extra_names"] = ["db.example.test", "192.0.2.7"]
    with site.writer():
        site.run()
    (certificate,) = served(site)
    extensions = x509.load_pem_x509_certificate(certificate.encode()).extensions
    names = {str(name.value) for name in extensions.get_extension_for_class(x509.SubjectAlternativeName).value}
    assert {"db.example.test", "192.0.2.7"} <= names
    assert site.run().changed == 0


@pytest.mark.usefixtures("deployed")
def test_recovery_waits_for_a_certificate_that_was_lost_with_the_other_secrets(site):
    site.kubectl("delete", "certificate", "db-mongodb")
    site.kubectl("delete", "secret", *(name for name in site.all("secret") if name.startswith("db-")))
    site.run(playbook="recover", recover="credentials", confirm="db")
    assert served(site) == {site.secret(ISSUED)["tls.crt"]}
    assert site.probe()["with_secret"] == "hello"


def test_pods_load_two_renewals_with_no_run_and_no_failed_write(fresh, site, company):
    """`site` keeps cert-manager running."""
    secured = {"auto_reload": True, "member_auth": "x509", "client_certificates": "required"}
    fresh.variables["tls"] = {"issuer_ref": {"name": "company"}, "duration": "1h", **secured}
    fresh.confined().create("Secret", "company", stringData=company)
    make_company_issuer(fresh)
    fresh.run()
    uids, first = fresh.uids(), fresh.secret(ISSUED)
    login = fresh.secret("db-admin-connection") | {"tls.pem": first["tls.key"] + first["tls.crt"]}
    seen = {first["tls.crt"]}
    with fresh.writer(secret=login):
        # An hour is the shortest life that cert-manager gives, so it is made to renew early.
        fresh.patch("certificate", "db-mongodb", {"spec": {"renewBefore": "57m30s"}})
        for _ in range(2):
            renewed = eventually(lambda old=seen: {fresh.secret(ISSUED)["tls.crt"]} - old, 300)
            eventually(lambda new=renewed: served(fresh) == new, 145)
            seen |= renewed
    fresh.patch("certificate", "db-mongodb", {"spec": {"renewBefore": None}})
    assert fresh.login(secret=login) == ["root@admin"] and fresh.replaced_since(uids) == set()
    assert fresh.secret("db-mongodb-tls")["tls.crt"] == first["tls.crt"]
    eventually(lambda: fresh.status()[1]["db"]["state"] == "ok", 200)

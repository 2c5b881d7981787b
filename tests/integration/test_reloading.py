"""Pods load a certificate of the user's by themselves."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from integration.harness import eventually, lab_only, long, replset
from integration.monitor import MONITORING, define_kinds, monitoring, with_exporter
from integration.rotations import served
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.tls.manifests.certificates import new_ca, new_server_pair, validity

pytestmark = [lab_only, long, pytest.mark.timeout(1200)]
CA = new_ca(parse_cluster({"name": "company"}), datetime.now(UTC) - timedelta(days=9))
ONE = {"size": 1, "storage": {"size": "1Gi"}}


def renew(site, duration="30d", ca=CA, hurry=True):
    spec = parse_cluster({"name": "db", "namespace": site.namespace, "mongos": {}, "tls": {"duration": duration}})
    pair = new_server_pair(spec, ca, datetime.now(UTC))
    values = {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": ca.certificate}
    if "own" in site.all("secret"):
        site.patch("secret", "own", {"stringData": values})
    else:
        site.create("Secret", "own", stringData=values)
    if hurry:  # The kubelet would take up to a minute and a half.
        site.kubectl("annotate", "pod", "--all", "--overwrite", f"hurried={time.time()}")
    return pair.certificate


@pytest.fixture
def site(fresh):
    fresh.variables |= {"replsets": [replset(size=1)], "tls": {"secret_name": "own", "auto_reload": True}}
    return fresh.confined()


def test_members_and_routers_load_it_and_start_with_it_once_the_deployed_one_has_expired(site):
    site.variables |= {"config_server": ONE, "mongos": {"size": 1}}
    first = renew(site, "4m")
    site.run()
    uids, second = site.uids(), renew(site, hurry=False)
    eventually(lambda: served(site) == {second}, 180)
    assert site.replaced_since(uids) == set() and site.status()[1]["db"]["state"] == "ok"
    time.sleep(max((validity(first)[1] - datetime.now(UTC)).total_seconds() + 1, 0))
    site.kubectl("delete", "pod", "db-rs0-0")
    eventually(lambda: site.replaced_since(uids) and len(site.ready()) == 3)
    assert served(site) == {second} and site.probe()["with_secret"] == "hello"


@with_exporter
def test_an_unusable_one_is_not_loaded_and_status_and_an_alert_say_so(site, tmp_path):
    define_kinds(site)
    site.variables["monitoring"] = MONITORING
    good = renew(site)
    site.run()
    with monitoring(site, tmp_path) as monitor:
        monitor.await_quiet({"db-rs0-0"})
        strange = renew(site, ca=new_ca(parse_cluster({"name": "other"}), datetime.now(UTC)))
        eventually(lambda: monitor.firing("MongoDBCertificateNotLoaded"))
        assert "does not verify" in site.kubectl("logs", "db-rs0-0", "-c", "certificate")
        assert "Secret own is not loaded: no CA in ca.crt signed it" in site.fails(
            playbook="status", fail_on="unhealthy"
        )
        assert served(site) == {good} and site.ready() == {"db-rs0-0"}
        site.run()
        monitor.await_quiet({"db-rs0-0"})
    assert served(site) == {strange}

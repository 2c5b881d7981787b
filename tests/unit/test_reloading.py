"""Which renewed certificates a pod loads by itself, by its own bash function, and what status says of them."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.accounts.plan.credentials import plan_credentials
from plugins.module_utils._features.tls.manifests.certificates import KeyPair, new_ca, new_client_pair, new_server_pair
from plugins.module_utils._features.tls.manifests.reloading import CHECKS
from plugins.module_utils._features.tls.manifests.subjects import subject_of
from plugins.module_utils._features.tls.plan.certificates import Material
from plugins.module_utils._features.tls.plan.checks import refused_renewal
from plugins.module_utils._model.kubernetes.secrets import secret
from plugins.module_utils._model.reports import Report
from unit.namespace import Namespace, cluster, running

NOW, DAY = datetime.now(UTC), timedelta(days=1)
CA, OTHER = (new_ca(cluster(), NOW - 30 * DAY) for _ in range(2))


def pair(ca=CA, now=NOW, **tls):
    return new_server_pair(cluster(tls={"duration": "5d", "extra_names": ["db.example"]} | tls), ca, now)


EXPIRED, GOOD = pair(now=NOW - 9 * DAY), pair()
RENEWALS = {
    "good": (GOOD, ""),
    "more names": (pair(extra_names=["db.example", "10.0.0.1"]), ""),
    "crlf": (KeyPair(*(text.replace("\n", "\r\n") for text in (GOOD.certificate, GOOD.key))), ""),
    "another key": (KeyPair(GOOD.certificate, EXPIRED.key), "not the unencrypted key"),
    "empty": (KeyPair("", ""), "not the unencrypted key"),
    "cut": (KeyPair(GOOD.certificate[:300], GOOD.key), "not the unencrypted key"),
    "expired": (EXPIRED, "has expired"),
    "early": (pair(now=NOW + DAY), "not yet valid"),
    "fewer names": (pair(extra_names=[]), "lacks a name"),
    "a client's": (new_client_pair(cluster(), subject_of(GOOD.certificate), CA, NOW), "lacks a name"),
    "another unit": (pair(member_auth="x509"), "O, OU and DC"),
    "another ca": (pair(OTHER), "does not verify"),
}


def pod_says(folder, renewed, trust):
    for name, text in {
        "new.pem": f"{renewed.key}\n{renewed.certificate}",
        "tls.crt": EXPIRED.certificate,
        "ca.crt": trust,
    }.items():
        (folder / name).write_text(text)
    command = ["bash", "-uo", "pipefail", "-c", f"{CHECKS}defect new.pem ."]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize(("renewed", "says"), RENEWALS.values(), ids=RENEWALS)
def test_the_pod_and_status_agree_on_what_is_unusable(tmp_path, renewed, says):
    said = pod_says(tmp_path, renewed, CA.certificate)
    assert says in said and bool(said) == bool(says)
    spec = cluster(tls={"secret_name": "own", "auto_reload": True})
    held = {"own": renewed, spec.tls_secret: EXPIRED}
    namespace = Namespace(*(secret(spec, name, Material(one, CA.certificate).values) for name, one in held.items()))
    assert len(refused_renewal(namespace, spec, NOW)) == bool(says)


@pytest.mark.parametrize("trust", [CA.certificate + OTHER.certificate, OTHER.certificate + CA.certificate])
def test_a_pod_does_not_run_ahead_of_a_change_of_ca(tmp_path, trust):
    assert pod_says(tmp_path, GOOD, trust) == "" and "does not verify" in pod_says(tmp_path, pair(OTHER), trust)


def test_a_new_ca_waits_for_a_copy_that_is_in_date_unless_the_servers_own_has_expired_too():
    tls = {"secret_name": "own", "auto_reload": True}
    namespace = running(tls={"extra_names": ["db.example"]})
    for name, held, ca in (("own", pair(OTHER), OTHER), ("db-ssl", EXPIRED, CA)):
        namespace.add(secret(cluster(), name, Material(held, ca.certificate).values, "kubernetes.io/tls"))

    def planned(served):
        reports = dict.fromkeys(namespace.names("Pod"), Report(certificate=served.certificate))
        return plan_credentials(namespace, as_recorded(namespace, cluster(tls=tls)), NOW, reports)

    with pytest.raises(InputError, match="First deploy a current certificate of the old CA"):
        planned(GOOD)
    assert planned(EXPIRED)

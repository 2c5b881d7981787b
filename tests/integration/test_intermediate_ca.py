"""A company's PKI, made with openssl: ca.crt holds the root alone, and every certificate comes with its chain."""

import time

import pytest

from integration.harness import eventually, lab_only, long, replset
from integration.pki import LEAF, SIGNER, issue, pair
from integration.rotations import served
from integration.shop import assert_stocked, restore, stock, take, with_backups
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.tls.manifests.certificates import server_names

pytestmark = [lab_only, long, pytest.mark.timeout(1800)]


def test_members_jobs_and_clients_present_their_chain(fresh, tmp_path):
    site = with_backups(fresh.confined(), "mongodump")
    root = issue(tmp_path, "/CN=Root", SIGNER)
    first, second = (issue(tmp_path, f"/CN=Issuing {number}", SIGNER, root) for number in (1, 2))
    names = ",".join(f"DNS:{name}" for name in server_names(parse_cluster({"name": "db", "namespace": site.namespace})))

    def members(signer):
        leaf = issue(tmp_path, "/DC=example/O=Company/OU=Databases/CN=db", [*LEAF, f"subjectAltName={names}"], signer)
        made = pair(leaf, signer)
        return {"tls.crt": made.certificate, "tls.key": made.key, "ca.crt": pair(root).certificate}

    site.create("Secret", "own", stringData=members(first))
    site.variables |= {
        "replsets": [replset(storage={"size": "2Gi"})],
        "tls": {"secret_name": "own", "auto_reload": True, "member_auth": "x509", "client_certificates": "required"},
        "users": [{"name": "CN=orders,O=Company", "db": "$external", "roles": ["readWrite@app"]}],
    }
    site.quietly()
    secret = site.secret(next(name for name in site.all("secret") if name.startswith("db-cn-orders")))
    secret["connectionStringStandard"] += "&authMechanism=MONGODB-X509"
    client = issue(tmp_path, "/O=Company/CN=orders", LEAF, second)
    assert site.login(secret=secret | pair(client).client_values) == "ServerSelectionTimeoutError"
    secret |= pair(client, second).client_values

    uids, renewed = site.uids(), members(second)
    with site.writer(secret=secret):
        site.patch("secret", "own", {"stringData": renewed})
        site.kubectl("annotate", "pod", "--all", f"hurried={time.time()}")
        eventually(lambda: all(found in renewed["tls.crt"] for found in served(site)), 180)
        site.run()
    assert site.replaced_since(uids) == set() and site.run().changed == 0

    stock(site)
    name = take(site)
    for part in ("", "shop.orders"):
        site.mongo("rs0", {"drop": "orders"}, "shop")
        assert "rehearse" not in restore(site, restore_from=name, restore_namespaces=part).output
        assert_stocked(site)

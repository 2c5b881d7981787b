"""The guides and the runbooks, word for word, from the installed package."""

import json
import os
import re
import threading

import pytest

from atlas_stand_in.server import CLIENT_ID, CLIENT_SECRET, StandIn
from integration.harness import IMAGE, OLD_IMAGE, Outcome, alone, eventually, kubectl, lab_only, long, with_pbm
from integration.nodes import powered_off
from integration.package import ROOT
from integration.pki import LEAF, SIGNER, issue, pair
from integration.platforms import admission
from integration.reader import PLAYBOOK
from integration.shop import S3_KEYS, minio, moment
from integration.stand_in import encrypted, with_stand_in
from integration.webhook import ASSIGNED_ID
from lab import cert_manager, inside, paths
from lab.images import EXPORTER

pytestmark = [lab_only, long, pytest.mark.timeout(3000)]
INVOICES = [{"_id": number} for number in range(3)]
DUMPS = {"engine": "mongodump", "storage": {"volume": {"size": "1Gi"}}}
DESTROY_ALL = ("confirm=orders", "deletion_protection=false", "destroy_volumes=true")
EXPORTS = bool(os.environ.get("LAB_EXPORTER_DIR"))
with_exporter = pytest.mark.skipif(not EXPORTS, reason="needs LAB_EXPORTER_DIR")


@pytest.fixture
def deployed(reader):
    reader.deploy()
    return reader


@pytest.fixture
def backed_up(reader):
    reader.deploy(mongodb_backup=DUMPS)
    reader.site.mongo("rs0", {"insert": "invoices", "documents": INVOICES}, "store")
    name = re.search(r"backup (\S+) is done", reader.shell(f"{PLAYBOOK}backup").output)[1]
    reader.swaps["BACKUP=.*"] = f"BACKUP={name}"
    reader.site.mongo("rs0", {"delete": "invoices", "deletes": [{"q": {}, "limit": 1}]}, "store")
    return reader


@pytest.mark.parametrize(
    "page",
    [
        *(f"guides/{name}.md" for name in ("changes", "settings", "members", "shards", "storage", "windows")),
        *(f"guides/{name}.md" for name in ("users", "commands", "own-playbook", "status", "network-policies", "x509")),
        *(f"runbooks/{name}.md" for name in ("first-look", "unfinished-run", "bad-member", "support-bundle")),
    ],
)
def test_a_page_that_needs_only_a_cluster(deployed, page):
    deployed.open(page).follow().assert_settled()


def test_a_shell(deployed):
    programs = [paths.TOOLS / "nodejs/bin", paths.TOOLS / "mongosh/node_modules/.bin"]
    deployed.env |= {"PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]), "HOME": str(deployed.folder)}
    deployed.swaps |= {"27017 &": f"{(port := inside.free_port())}:27017 &", "localhost:27017": f"localhost:{port}"}
    ask = "print('I am', db.runCommand({connectionStatus: 1}).authInfo.authenticatedUsers[0].user)\n"
    deployed.open("guides/shell.md").follow(until="--tlsCAFile ca.crt")
    # With no terminal, mongosh would take all of its input for the password.
    password = deployed.site.secret("orders-admin-connection")["password"]
    deployed.swaps["--tlsCAFile ca.crt"] = f'--tlsCAFile ca.crt --eval "{ask.strip()}"'
    deployed.typed = f"{password}\n"
    assert "I am admin" in deployed.follow(until="kind: Pod").output
    deployed.typed = ask
    assert "I am admin" in deployed.follow().output


def test_molecule(reader):
    reader.swaps |= {"(namespace: |== ')molecule": rf"\g<1>{reader.site.namespace}"}
    reader.edit("inventory.yml", reader.site.namespace, "production")
    assert "orders in test-" in reader.open("guides/molecule.md").follow().output
    assert reader.site.all("statefulset,pvc") == {} and "production" not in kubectl("get", "namespaces")


def test_hooks(deployed):
    deployed.write(".hooks/start.sh", 'echo "my name has ${#HOSTNAME} letters"\n')
    deployed.open("guides/hooks.md").follow(until="lookup(")
    assert "starting orders-rs0-0" in deployed.output
    deployed.set(mongodb_replsets=[{"name": "rs0"}])
    deployed.follow().assert_settled()
    assert deployed.site.lines("orders-rs0-0", "my name") == ["my name has 12 letters"]


def test_upgrades(reader):
    reader.deploy(mongodb_image=OLD_IMAGE)
    reader.open("guides/upgrades.md").follow().assert_settled()
    assert reader.site.mongo("rs0", {"getParameter": 1, "featureCompatibilityVersion": 1})[
        "featureCompatibilityVersion"
    ] == {"version": "8.0"}


def test_pausing_and_destroying(deployed):
    deployed.open("guides/teardown.md").follow(until="mongodb.destroy")
    assert deployed.site.all("pod") == {}
    deployed.follow()
    assert deployed.site.all("statefulset") == {} and len(deployed.site.all("pvc")) == 3


def test_rotation(reader):
    reader.deploy(mongodb_users=[{"name": "app", "roles": ["read@store"]}])
    reader.swaps["overlap=600"] = "overlap=5"
    reader.open("guides/rotation.md").follow().assert_settled()
    assert reader.site.secret("orders-app-connection")["username"] == "app.alt"


def test_certificates(deployed):
    ca = issue(deployed.folder, "/CN=corp", SIGNER)
    names = f"subjectAltName=DNS:*.orders-rs0.{deployed.site.namespace}.svc.cluster.local"
    leaf = issue(deployed.folder, "/CN=orders", [*LEAF, names], ca)
    for name, stem, suffix in (("tls", leaf, ".crt"), ("tls", leaf, ".key"), ("ca", ca, ".crt")):
        deployed.write(name + suffix, stem.with_suffix(suffix).read_text())
    deployed.swaps["trust_delay: 600"] = "trust_delay: 5"
    deployed.open("guides/certificates.md", skip=["issuer_ref"]).follow().assert_settled()


@pytest.mark.skipif(not os.environ.get(cert_manager.VARIABLE), reason="needs LAB_CERT_MANAGER_DIR")
def test_certificates_from_cert_manager(deployed):
    ca = pair(issue(deployed.folder, "/CN=corp", SIGNER))
    own = {"tls.crt": ca.certificate, "tls.key": ca.key}
    deployed.swaps["kind: ClusterIssuer"] = "kind: Issuer"
    with cert_manager.running():
        deployed.site.create("Secret", "company-ca", stringData=own)
        deployed.site.create("Issuer", "company-ca", "cert-manager.io/v1", spec={"ca": {"secretName": "company-ca"}})
        deployed.open("guides/certificates.md", skip=["orders-own-tls", "trust_delay"]).follow().assert_settled()
    assert deployed.site.secret("orders-admin-connection")["ca.crt"].strip() == ca.certificate.strip()


def test_outside_access(deployed):
    deployed.swaps["node_port: 30100"] = "node_port: 32750"
    deployed.open("guides/outside-access.md", skip=["mongodb_mongos"]).follow().assert_settled()
    assert "db.example.com:32752" in deployed.site.secret("orders-admin-connection")["connectionStringExternal"]


def test_outside_access_to_routers(reader):
    reader.set(mongodb_member_defaults={"size": 1}, mongodb_replsets=[{"name": "rs0"}])
    reader.edit("inventory.yml", "size: 3", "size: 1")
    reader.open("guides/outside-access.md", skip=["mongodb_replsets"]).follow().assert_settled()
    assert "events.db.example.com" in reader.site.secret("orders-admin-connection")["connectionStringExternal"]


def test_the_login_of_an_x509_user(reader):
    reader.swaps["mongodb_users:"] = "mongodb_replsets: [{name: rs0, size: 1}]\nmongodb_users:"
    reader.open("guides/x509.md").follow()
    (secret,) = (name for name in reader.site.all("secret") if "cn-app" in name)
    for key, value in reader.site.secret(secret).items():
        reader.write(key, value)
    line = re.search(r"(?m)^mongosh .*", (ROOT / "docs/guides/x509.md").read_text())[0]
    programs = f"{paths.TOOLS}/nodejs/bin:{paths.TOOLS}/mongosh/node_modules/.bin"
    reader.write("login.sh", f"HOME=. PATH={programs}:$PATH {line} --eval 'db.runCommand({{connectionStatus: 1}})'")
    assert "CN=app,OU=shop" in reader.shell("lab exec -- bash login.sh").output


def test_addons(deployed):
    listener = f'"{IMAGE}", command: [mongod, --dbpath, /tmp, --port, "8080", --bind_ip_all]'
    listener += ", env: {GLIBC_TUNABLES: glibc.pthread.rseq=1}"
    deployed.swaps[r'"registry.example.com/dashboard:\d"'] = listener
    deployed.open("guides/addons.md").follow().assert_settled()
    assert list(deployed.site.all("deployment")) == ["orders-dashboard-v2"]
    kubectl("create", "priorityclass", "low", "--value=-1", check=False)
    deployed.variables["mongodb_addons"][0]["revisions"][1]["runtime_config_ref"] = "dashboard-runtime"
    deployed.deploy()
    assert (
        deployed.site.get("deployment", "orders-dashboard-v2")["spec"]["template"]["spec"]["priorityClassName"] == "low"
    )


def test_platforms(deployed):
    deployed.open("guides/platforms.md", skip=["registry.example.com"]).follow(until="sidecar.istio.io")
    assert IMAGE in deployed.output
    deployed.follow().assert_settled()


def test_a_private_registry_and_assigned_ids(reader):
    site, pages = reader.site.create_namespace(), "guides/platforms.md"
    site.kubectl("create", "secret", "docker-registry", "registry", "--docker-username=u", "--docker-password=p")
    reader.swaps |= {
        "registry.example.com/mongo:8.0": IMAGE,
        r'\{image: "registry.example.com/mongodb_exporter:.*': f"{{image: '{EXPORTER}'}}" if EXPORTS else "false",
        "image: registry.example.com/dashboard:1": f"image: {IMAGE}\n        command: [sleep, 1d]",
    }
    reader.open(pages, skip=["cluster_plan", "sidecar.istio.io", "ipv6"]).follow(until="runAsUser")
    assert site.get("pod", "orders-rs0-0")["spec"]["imagePullSecrets"] == [{"name": "registry"}]
    reader.shell(f"{PLAYBOOK}destroy {' '.join(f'-e mongodb_{answer}' for answer in DESTROY_ALL)}")
    with admission(site):  # Such a platform has assigned IDs from the first.
        reader.follow().assert_settled()
        for pod in site.ready():
            assert int(site.kubectl("exec", pod, "--", "id", "-u")) == ASSIGNED_ID
        assert len(site.ready()) == 4


def test_encryption(reader):
    """With the stand-in for a server that encrypts: on for a new cluster, and then off for its data."""
    site = with_stand_in(reader.site.create_namespace())
    reader.swaps["docker.io/percona/percona-server-mongodb:8.0"] = IMAGE
    reader.set(mongodb_replsets=[site.rs0], mongodb_allow_unsafe=True)
    reader.open("guides/encryption.md").follow(until="mongodb_confirm").deploy()
    site.keep("kept")
    assert encrypted(site) == [True] * 3 and site.get("secret", "orders-mongodb-encryption-key")["immutable"]
    reader.set(mongodb_encryption=False)
    reader.follow().assert_settled()
    assert encrypted(site) == [False] * 3 and site.documents("rs0", "app", "kept") == [{"_id": "kept"}]


def test_atlas(reader):
    site = reader.site.create_namespace()
    site.create("Secret", "app-password", stringData={"password": "p@ss"})
    reader.playbook = "atlas"
    reader.swaps[r"ID=\.\.\. (\w+)=\.\.\."] = rf"ID={CLIENT_ID} \1={CLIENT_SECRET}"
    with StandIn() as atlas:
        threading.Thread(target=atlas.serve_forever, daemon=True).start()
        reader.set(mongodb_atlas_base_url=atlas.url)
        reader.open("guides/atlas.md", skip=["pytest"]).follow(until="replication_specs")
        assert atlas.api.clusters["orders"].described["clusterType"] == "REPLICASET"
        assert Outcome(0, reader.follow().output).changed and reader.deploy().changed == 0
        atlas.shutdown()
    assert atlas.api.clusters["orders"].described["clusterType"] == "SHARDED" and atlas.violations == []
    assert site.secret("orders-app-connection")["password"] == "p@ss"


def with_a_bucket(reader):
    s3 = minio()
    reader.site.create("Secret", "s3-ca", stringData={"ca.crt": s3["ca.crt"]})
    reader.env |= {key: s3[key] for key in S3_KEYS}
    reader.swaps["bucket: shop-backups"] = (
        f'bucket: {s3["bucket"]}, endpoint_url: "{s3["endpoint_url"]}", ca_secret: s3-ca'
    )
    reader.beside["mongodb_backup"] = {"image": "lab.invalid/pbm:2"}


@with_pbm
def test_backups(deployed):
    deployed.open("guides/backups.md").follow(until="s3-keys")
    with_a_bucket(deployed)
    assert len(re.findall(r"\d\dZ +done", deployed.follow().output)) >= 2
    deployed.assert_settled()


@with_pbm
def test_the_production_checklist(reader):
    reader.site.create_namespace()
    with_a_bucket(reader)
    reader.open("guides/backups.md", skip=["mongodump"]).follow(until="bucket: shop-backups")
    reader.beside["mongodb_monitoring"] = {"image": EXPORTER} if EXPORTS else False
    reader.swaps["cpu: 500m"] = "cpu: 50m"
    assert "the drill passed" in reader.open("guides/production.md").follow().output


@with_exporter
def test_monitoring(deployed):
    deployed.beside["mongodb_monitoring"] = {"image": EXPORTER}
    deployed.open("guides/monitoring.md").follow().assert_settled()
    assert "metrics" in [one["name"] for one in deployed.site.get("pod", "orders-rs0-0")["spec"]["containers"]]


def test_a_drill_and_one_collection(backed_up):
    assert json.loads(backed_up.open("guides/drills.md").follow().output)["passed"]
    backed_up.open("runbooks/one-collection.md", skip=["restore_time"]).follow().assert_settled()
    assert [backed_up.site.documents("rs0", "store", name) for name in ("invoices", "invoices_restored")] == [
        INVOICES
    ] * 2


@with_pbm
def test_one_collection_to_a_point_in_time(reader):
    site, storage = reader.site, {"volume": {"size": "1Gi", "class": "shared"}}
    backup = {"image": "lab.invalid/pbm:2", "storage": storage, "pitr": {"interval": 5}}
    reader.deploy(mongodb_replsets=[{"name": "rs0", "size": 1}], mongodb_backup=backup)
    site.mongo("rs0", {"insert": "invoices", "documents": INVOICES}, "store")
    reader.swaps["2026-03-01T14:29:59Z"] = before = moment()
    site.mongo("rs0", {"drop": "invoices"}, "store")
    eventually(lambda: max(re.findall(r" to (\S+Z)", reader.shell(f"{PLAYBOOK}backups").output), default="") > before)
    reader.open("runbooks/one-collection.md", skip=["BACKUP"]).follow()
    assert site.documents("rs0", "store", "invoices") == INVOICES


def test_restoring_everything(backed_up):
    backed_up.open("runbooks/restore.md").follow()
    assert backed_up.site.documents("rs0", "store", "invoices") == INVOICES


def test_restoring_from_another_cluster(backed_up):
    storage = {"volume": {"claim_name": "orders-backups"}}
    backed_up.swaps["mongodb_confirm=orders"] = "mongodb_confirm=staging"
    backed_up.deploy(mongodb_name="staging", mongodb_backup=DUMPS | {"storage": storage})
    backed_up.swaps["restore_from=latest"] = (
        f"restore_from=latest -e mongodb_restore_source={backed_up.site.namespace}/orders"
    )
    backed_up.open("runbooks/restore.md").follow()
    backed_up.site.name = "staging"
    assert backed_up.site.documents("rs0", "store", "invoices") == INVOICES


def test_a_full_disk(reader):
    reader.deploy(mongodb_replsets=[{"name": "rs0", "storage": {"size": "500Mi"}}])
    site, pod = reader.site, min({*reader.site.ready()} - {reader.site.primary()})
    ready = "bash /etc/operatorless/files/ready.sh 27017 tls"
    fill = f"{ready} || exit; rm -f /data/db/journal/WiredTigerPreplog.*; cat /dev/zero >>/data/db/ballast; kill 1"

    def crashes():
        """A clean stop frees a little, so it may take several rounds."""
        site.kubectl("exec", pod, "--", "bash", "-c", fill, check=False)
        return "No space left" in reader.shell(f"{PLAYBOOK}status").output

    eventually(crashes, 240)
    reader.open("runbooks/full-disk.md").follow().assert_settled()


def test_a_lost_majority(deployed):
    deployed.site.keep("kept", w=3)
    lost = ["orders-rs0-0", "orders-rs0-1"]
    deployed.site.kubectl("delete", "pvc", *(f"mongod-data-{pod}" for pod in lost), "--wait=false")
    deployed.site.kubectl("scale", "statefulset", "orders-rs0", "--replicas=0")
    eventually(lambda: not deployed.site.all("pod"))
    deployed.site.kubectl("scale", "statefulset", "orders-rs0", "--replicas=3")
    eventually(lambda: "orders-rs0-2  secondary" in deployed.shell(f"{PLAYBOOK}status").output)
    deployed.open("runbooks/lost-majority.md").follow().assert_settled()
    assert deployed.site.documents("orders-rs0-0", "app", "kept") == [{"_id": "kept"}]


def test_lost_secrets(deployed):
    deployed.site.kubectl("delete", "secret", "orders-mongodb-keyfile", "orders-admin-connection")
    deployed.open("runbooks/lost-secrets.md").follow().assert_settled()
    assert deployed.site.login() == ["root@admin"]


@alone
def test_a_lost_node(deployed):
    site = deployed.site
    with powered_off(node := site.nodes()["orders-rs0-0"]):
        eventually(lambda: "orders-rs0-0" not in site.ready())
        kubectl("delete", "node", node)
        eventually(lambda: site.nodes().get("orders-rs0-0", node) is None, 180)
        deployed.open("runbooks/lost-node.md").follow().assert_settled()

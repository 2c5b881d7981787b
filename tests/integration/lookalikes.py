"""Databases as other tools lay them out, written here from their documented names, labels and flags."""

import json
import ssl
import subprocess
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from integration.harness import IMAGE, eventually, kubectl
from integration.pki import LEAF, SIGNER, issue, pair
from lab import tools
from plugins.module_utils._base import gate
from plugins.module_utils._base.errors import Failure
from plugins.module_utils._kubernetes.access import resolve
from plugins.module_utils._kubernetes.client import Kube
from plugins.module_utils._kubernetes.routes import PortForward
from plugins.module_utils._kubernetes.tunnel import Tunnel
from plugins.module_utils._mongodb.server import Login, Server
from plugins.module_utils._mongodb.servers import present

KEY, PASSWORD = "tenletters", "their-root-password"
K8S = "app.kubernetes.io/"
START = r"""umask 077
cat /secrets/key >/tmp/key
for name in tls internal; do
  [[ ! -d /$name ]] || cat /$name/${PREFIX-tls}.key /$name/${PREFIX-tls}.crt >/tmp/$name.pem
done
[[ ! ${FOLDER-} ]] || mkdir -p "$FOLDER"
exec "$@"
"""


@dataclass
class Theirs:
    """A database that runs, and how its clients reach it."""

    source: str
    secret: dict


def manifest(kind, name, labels=None, version="v1", **body):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **body}


def service(name, selector, port=27017, target="mongodb", headless=True, **spec):
    spec |= {"selector": selector, "ports": [{"name": f"tcp-{target}", "port": port, "targetPort": target}]}
    return manifest("Service", name, selector, spec=spec | ({"clusterIP": "None"} if headless else {}))


def pod_template(labels, container, command, user, mounts, port=27017, port_name="mongodb", secrets=(), **env):
    """`mounts` are by volume. One that is no claim is an emptyDir."""
    secrets = {"secrets": "their-key", **dict(secrets)}
    env["GLIBC_TUNABLES"] = "glibc.pthread.rseq=1"  # For kernels on which the server would not start otherwise.
    server = {
        "name": container,
        "image": IMAGE,
        "command": ["bash", "-ec", START, "-", *command],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "ports": [{"name": port_name, "containerPort": port}],
        "readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 2},
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in mounts.items()],
    }
    server["volumeMounts"] += [{"name": name, "mountPath": f"/{name}"} for name in secrets]
    volumes = [{"name": name, "emptyDir": {}} for name in mounts]
    volumes += [{"name": name, "secret": {"secretName": secret}} for name, secret in secrets.items()]
    security = {"runAsUser": user, "runAsGroup": user, "fsGroup": user}
    return {
        "metadata": {"labels": labels},
        "spec": {"containers": [server], "volumes": volumes, "securityContext": security},
    }


def statefulset(name, service_name, size, template, claims=(), **spec):
    template["spec"]["volumes"] = [one for one in template["spec"]["volumes"] if one["name"] not in claims]
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    labels = template["metadata"]["labels"]
    spec |= {"replicas": size, "serviceName": service_name, "selector": {"matchLabels": labels}, "template": template}
    spec["volumeClaimTemplates"] = [{"metadata": {"name": one}, "spec": claim} for one in claims]
    return manifest("StatefulSet", name, labels, "apps/v1", spec=spec)


def budget(name, selector):
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": selector}}
    return manifest("PodDisruptionBudget", name, selector, "policy/v1", spec=spec)


def policy(name, selector, port):
    spec = {"podSelector": {"matchLabels": selector}, "ingress": [{"ports": [{"port": port}]}]}
    spec["ingress"].append({"from": [{"podSelector": {"matchLabels": selector}}]})
    return manifest("NetworkPolicy", name, selector, "networking.k8s.io/v1", spec=spec)


def key_secret(name="their-key"):
    return manifest("Secret", name, stringData={"key": KEY, "root-password": PASSWORD})


def mongod(path, set_name, port=27017, *more):
    flags = [f"--dbpath={path}", "--port", str(port), "--bind_ip_all", "--wiredTigerCacheSizeGB=0.25", *more]
    flags += ["--setParameter=shutdownTimeoutMillisForSignaledShutdown=2000"]
    return ["mongod", *flags, *([f"--replSet={set_name}", "--oplogSize=100"] if set_name else [])]


def apply(site, manifests, owner=None):
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        manifests = [one | {"metadata": one["metadata"] | {"ownerReferences": [reference]}} for one in manifests]
    site.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))


def tell(site, address, *commands, user=None, pem=None):
    """By port-forward, which also has the localhost exception. Each command is tried until it works."""
    pod, port, tls = address.partition(".")[0], int(address.rpartition(":")[2]), None
    eventually(lambda: pod in site.ready(), 300)
    if pem:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        present(tls, pem)

    def done(command):
        try:
            return server.run(command, seconds=60)
        except Failure as failure:
            return print(failure)

    with (
        closing(Tunnel(PortForward(Kube(resolve({}), site.namespace), pod, port), tls, pod)) as tunnel,
        closing(Server(pod, tunnel.port, user and Login(user, "admin", PASSWORD, ""))) as server,
        gate.opened(lambda: None),
    ):
        return [eventually(partial(done, command)) for command in commands]


def root(user="root"):
    return {"createUser": user, "pwd": PASSWORD, "roles": ["root"]}


def initiate(site, set_name, members, user="root", pem=None, **config):
    """`members` are their entries in the config, by host."""
    eventually(lambda: {host.partition(".")[0] for host in members} <= site.ready(), 300)
    entries = [{"_id": number, "host": host} | own for number, (host, own) in enumerate(members.items())]
    first, configs = entries[0]["host"], [config | {"_id": set_name, "members": entries[:n]} for n in range(1, 9)]
    tell(site, first, {"replSetInitiate": configs[0]}, root(user), pem=pem)
    pin = {"setDefaultRWConcern": 1, "defaultWriteConcern": {"w": "majority"}}
    joins = [{"replSetReconfig": one | {"version": 10 * n}} for n, one in enumerate(configs[1 : len(entries)], 1)]
    tell(site, first, *[pin] * any("arbiterOnly" in entry for entry in entries), *joins, user=user, pem=pem)

    def has_settled():
        status, stored = tell(
            site, first, {"replSetGetStatus": 1}, {"replSetGetConfig": 1, "commitmentStatus": True}, user=user, pem=pem
        )
        voting = status["votingMembersCount"] == len(entries) and stored["commitmentStatus"]
        return voting and all(member["state"] in (1, 2, 7) for member in status["members"])

    eventually(has_settled, 300)


def uri(hosts, user="root", **options):
    query = "&".join(f"{key}={value}" for key, value in options.items())
    return {"connectionStringStandard": f"mongodb://{user}:{PASSWORD}@{','.join(hosts)}/?{query}"}


def hosts(site, name, service_name, size, port=27017):
    return [f"{name}-{number}.{service_name}.{site.namespace}.svc.cluster.local:{port}" for number in range(size)]


def hand_written(site, size="1Gi"):
    """Unlike ours in all that it can be, with claims that would go with their StatefulSet."""
    labels = {"app": "mongo", f"{K8S}component": "database"}
    command = mongod("/var/lib/mongo/db", "Main_Set", 27018, "--keyFile", "/tmp/key", "--directoryperdb")
    template = pod_template(
        labels,
        "server",
        command,
        1234,
        {"store": "/var/lib/mongo"},
        27018,
        "db",
        FOLDER="/var/lib/mongo/db",
        HIDDEN=PASSWORD,
    )
    retention = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}
    services = [service("mongo", labels, 27018, "db"), service("mongo-clients", labels, 27018, "db", headless=False)]
    workload = statefulset("mongo", "mongo", 3, template, ["store"], podManagementPolicy="Parallel", **retention)
    workload["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] = size
    apply(site, [key_secret(), *services, budget("mongo", labels), policy("mongo", labels, "db"), workload])
    short = [f"mongo-{number}.mongo.{site.namespace}:27018" for number in range(3)]
    members = dict(zip(short, [{"tags": {"use": "orders"}}, {}, {"tags": {"use": "reports"}}], strict=True))
    initiate(site, "Main_Set", members, user="admin")
    return Theirs("statefulset/mongo", uri(short, "admin", replicaSet="Main_Set"))


def helm(site, *arguments, check=True):
    done = subprocess.run(
        [tools.helm(), "--namespace", site.namespace, *map(str, arguments)], capture_output=True, text=True, timeout=400
    )
    assert (done.returncode == 0) == check, done.stderr
    return done.stdout + done.stderr


def install(site, manifests):
    """As the subchart of an application, in the release `shop`."""
    chart = site.folder / "shop"
    for folder, name, documents in (
        (chart, "shop", [manifest("ConfigMap", "shop-settings", data={"theme": "dark"})]),
        (chart / "charts/mongodb", "mongodb", manifests),
    ):
        (folder / "templates").mkdir(parents=True)
        needs = [{"name": "mongodb", "version": "1.0.0", "condition": "mongodb.enabled"}] if name == "shop" else []
        (folder / "Chart.yaml").write_text(
            json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": needs})
        )
        (folder / "templates/all.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    helm(site, "install", "shop", chart)


def chart_labels(component):
    return {f"{K8S}name": "mongodb", f"{K8S}instance": "shop", f"{K8S}component": component}


def bitnami_replset(site):
    """With an arbiter behind a Service of its own, and a certificate for each pod from a CA in a Secret."""
    data, arbiter = chart_labels("mongodb"), chart_labels("arbiter")
    members = {host: {} for host in hosts(site, "shop-mongodb", "shop-mongodb-headless", 4)}
    members[next(iter(members))] = {"priority": 5}
    members[hosts(site, "shop-mongodb-arbiter", "shop-mongodb-arbiter-headless", 1)[0]] = {"arbiterOnly": True}
    ca, files = issue(site.folder, "/CN=their-ca", SIGNER), {}
    for host in (address.partition(":")[0] for address in members):
        own = pair(
            issue(site.folder, f"/CN={host.partition('.')[0]}", [*LEAF, f"subjectAltName=DNS:{host},DNS:localhost"], ca)
        )
        files |= {f"{host.partition('.')[0]}.crt": own.certificate, f"{host.partition('.')[0]}.key": own.key}
    tls = ["--tlsMode=requireTLS", "--tlsCertificateKeyFile=/tmp/tls.pem", "--tlsCAFile=/ca/mongodb-ca-cert"]
    command = mongod("/bitnami/mongodb/data/db", "rs0", 27017, "--keyFile=/tmp/key", *tls)

    def template(labels, container):
        mounts, secrets = {"datadir": "/bitnami/mongodb"}, {"tls": "shop-mongodb-pods", "ca": "shop-mongodb-ca"}
        made = pod_template(
            labels, container, command, 1001, mounts, secrets=secrets, FOLDER="/bitnami/mongodb/data/db"
        )
        made["spec"]["containers"][0]["env"].append(
            {"name": "PREFIX", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
        )
        made["spec"]["serviceAccountName"] = "shop-mongodb"
        return made

    authority = {"mongodb-ca-cert": pair(ca).certificate, "mongodb-ca-key": pair(ca).key}
    install(
        site,
        [
            *(key_secret(), manifest("ServiceAccount", "shop-mongodb")),
            manifest("Secret", "shop-mongodb-ca", stringData=authority),
            manifest("Secret", "shop-mongodb-pods", stringData=files),
            service("shop-mongodb-headless", data, publishNotReadyAddresses=True),
            service("shop-mongodb-arbiter-headless", arbiter),
            *(budget("shop-mongodb", data), policy("shop-mongodb", data, 27017)),
            statefulset("shop-mongodb", "shop-mongodb-headless", 4, template(data, "mongodb"), ["datadir"]),
            statefulset(
                "shop-mongodb-arbiter", "shop-mongodb-arbiter-headless", 1, template(arbiter, "mongodb-arbiter")
            ),
        ],
    )
    client = {"ca.crt": pair(ca).certificate} | pair(issue(site.folder, "/CN=app", LEAF, ca)).client_values
    initiate(site, "rs0", members, pem=client["tls.pem"])
    secret = uri(list(members)[:2], replicaSet="rs0", tls="true") | client
    return Theirs("helm/shop", secret)


def bitnami_standalone(site):
    labels = chart_labels("mongodb")
    command = mongod("/bitnami/mongodb/data/db", None, 27017, "--auth")
    env = {"FOLDER": "/bitnami/mongodb/data/db", "MONGODB_ROOT_PASSWORD_FILE": "/secrets/root-password"}
    template = pod_template(labels, "mongodb", command, 1001, {"datadir": "/bitnami/mongodb"}, **env)
    template["spec"]["volumes"][0] = {"name": "datadir", "persistentVolumeClaim": {"claimName": "shop-mongodb"}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    install(
        site,
        [
            *(key_secret(), service("shop-mongodb", labels, headless=False)),
            manifest("PersistentVolumeClaim", "shop-mongodb", labels, spec=claim),
            manifest("Deployment", "shop-mongodb", labels, "apps/v1", spec=spec),
        ],
    )
    (pod,) = eventually(site.ready)
    tell(site, f"{pod}.:27017", root())
    return Theirs("helm/shop", uri([f"shop-mongodb.{site.namespace}.svc.cluster.local:27017"]))


def official_standalone(site):
    """A StatefulSet of one, whose server runs as root and keeps each database in a folder."""
    labels, env = {"app": "mongo"}, {"MONGO_INITDB_ROOT_USERNAME": "root", "MONGO_INITDB_ROOT_PASSWORD": PASSWORD}
    command = mongod("/data/db", None, 27017, "--auth", "--directoryperdb")
    template = pod_template(labels, "mongo", command, 0, {"data": "/data/db"}, **env)
    apply(
        site,
        [key_secret(), service("mongo", labels, headless=False), statefulset("mongo", "mongo", 1, template, ["data"])],
    )
    tell(site, "mongo-0.:27017", root())
    return Theirs("statefulset/mongo", uri([f"mongo.{site.namespace}.svc.cluster.local:27017"]))


def operator(site, name):
    """It does nothing, but is in the way."""
    env = [{"name": "WATCH_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}]
    spec = {
        "containers": [{"name": name, "image": "lab.invalid/pause:1", "env": env}],
        "terminationGracePeriodSeconds": 1,
    }
    template = {"metadata": {"labels": {"name": name}}, "spec": spec}
    site.create(
        "Deployment", "operator", "apps/v1", spec={"selector": {"matchLabels": {"name": name}}, "template": template}
    )


def resource(site, kind, group, name, finalizers=(), **spec):
    if group not in kubectl("get", "crd", "-o", "name"):
        site.define(kind, group)
    metadata = {"finalizers": list(finalizers)}
    site.create(kind, name, f"{group}/v1", spec=spec, metadata=metadata)
    return site.get(kind.lower(), name)


def community(site):
    """Its StatefulSet has a second claim template, and the resource owns the clients' Secret."""
    owner = resource(site, "MongoDBCommunity", "mongodbcommunity.mongodb.com", "orders", members=3)
    operator(site, "mongodb-kubernetes-operator")
    labels, command = {"app": "orders-svc"}, mongod("/data", "orders", 27017, "--keyFile=/tmp/key")
    template = pod_template(labels, "mongod", command, 2000, {"data-volume": "/data", "logs-volume": "/var/log/agent"})
    template["spec"]["containers"].append({"name": "mongodb-agent", "image": "lab.invalid/pause:1"})
    template["spec"]["terminationGracePeriodSeconds"] = 10
    members = hosts(site, "orders", "orders-svc", 3)
    secret = uri(members, replicaSet="orders")
    made = [key_secret(), manifest("Secret", "orders-admin-root", stringData=secret)]
    made += [service("orders-svc", labels, publishNotReadyAddresses=True)]
    apply(site, [*made, statefulset("orders", "orders-svc", 3, template, ["logs-volume", "data-volume"])], owner)
    initiate(site, "orders", {host: {} for host in members})
    return Theirs("mongodbcommunity/orders", secret)


def percona(site):
    """Sharded, with x509 and two CAs of one name, and routers behind a Service that has an address."""
    finalizers = ["percona.com/delete-psmdb-pvc"]
    owner = resource(site, "PerconaServerMongoDB", "psmdb.percona.com", "db", finalizers, image=IMAGE)
    operator(site, "percona-server-mongodb-operator")
    domains = [f"db-{name}.{site.namespace}.svc.cluster.local" for name in ("cfg", "rs0", "mongos")]
    names = "subjectAltName=DNS:localhost," + ",".join(f"DNS:{one},DNS:*.{one}" for one in domains)
    made = [key_secret(), manifest("Secret", "db-mongodb-keyfile", stringData={"mongodb-key": "unused"})]
    for name in ("db-ssl", "db-ssl-internal"):
        ca = issue(site.folder, "/O=Root CA", SIGNER)
        own = pair(issue(site.folder, "/O=PSMDB", [*LEAF, names, "authorityKeyIdentifier=none"], ca))
        made.append(
            manifest(
                "Secret",
                name,
                stringData={"ca.crt": pair(ca).certificate, "tls.crt": own.certificate, "tls.key": own.key},
            )
        )
    flags = ["--clusterAuthMode=x509", "--tlsMode=preferTLS", "--tlsAllowInvalidCertificates"]
    flags += ["--tlsCertificateKeyFile", "/tmp/tls.pem", "--tlsCAFile", "/tls/ca.crt"]
    flags += ["--tlsClusterFile", "/tmp/internal.pem", "--tlsClusterCAFile", "/internal/ca.crt"]
    everything = {f"{K8S}{key}": "percona-server-mongodb" for key in ("name", "part-of")}
    everything |= {f"{K8S}instance": "db", f"{K8S}managed-by": "percona-server-mongodb-operator"}
    secrets, config = {"tls": "db-ssl", "internal": "db-ssl-internal"}, hosts(site, "db-cfg", "db-cfg", 3)
    budgets = {}
    for name, component, role in (("cfg", "cfg", "--configsvr"), ("rs0", "mongod", "--shardsvr")):
        selector = everything | {f"{K8S}replset": name}
        command, labels = mongod("/data/db", name, 27017, role, *flags), selector | {f"{K8S}component": component}
        template = pod_template(labels, "mongod", command, 1001, {"mongod-data": "/data/db"}, secrets=secrets)
        strategy = {"updateStrategy": {"type": "OnDelete"}, "podManagementPolicy": "Parallel"}
        made.append(service(f"db-{name}", selector))
        budgets[f"db-{name}"] = budget(f"db-{component}-{name}", labels)
        made.append(statefulset(f"db-{name}", f"db-{name}", 3, template, ["mongod-data"], **strategy))
    routers = everything | {f"{K8S}component": "mongos"}
    command = ["mongos", "--bind_ip_all", "--configdb", f"cfg/{','.join(config)}", *flags]
    template = pod_template(routers, "mongos", command, 1001, {}, port_name="mongos", secrets=secrets)
    made += [service("db-mongos", routers, target="mongos", headless=False), statefulset("db-mongos", "", 2, template)]
    apply(site, made, owner)
    for name, its_budget in budgets.items():
        apply(site, [its_budget], site.get("statefulset", name))
    shard = hosts(site, "db-rs0", "db-rs0", 3)
    initiate(site, "cfg", {host: {"priority": 2} for host in config}, configsvr=True)
    initiate(site, "rs0", {host: {"priority": 2, "tags": {"podName": host[:8]}} for host in shard})
    tell(site, "db-mongos-0.:27017", {"addShard": f"rs0/{shard[0]}"}, user="root")
    eventually(lambda: "db-mongos-1" in site.ready())
    secret = uri([domains[2]], tls="true") | {"ca.crt": made[2]["stringData"]["ca.crt"]}
    secret["tls.pem"] = made[2]["stringData"]["tls.key"] + made[2]["stringData"]["tls.crt"]
    return Theirs("percona/db", secret)

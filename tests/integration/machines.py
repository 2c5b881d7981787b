"""Plain mongod and mongos processes, as on virtual machines that know nothing of the cluster's DNS."""

import random
from contextlib import ExitStack, closing
from functools import partial

import pymongo

from integration.harness import eventually
from integration.lookalikes import KEY, PASSWORD, root
from integration.pki import LEAF, SIGNER, issue, pair
from lab import inside, network, paths

NODE = network.NODES["node-a"].address
# The only names that a machine or a client resolves.
OUTSIDE = 'mount --bind "$0" /etc/hosts && mount --bind /dev/null /etc/resolv.conf && exec "$@"'


class Machines(ExitStack):
    def __init__(self, folder, tls=False):
        super().__init__()
        self.folder, self._running, self._names = folder, {}, {}
        self.first_node_port = random.randrange(30100, 32700)
        (folder / "keyfile").write_text(f"{KEY[:4]}\n{KEY[4:]}\n")
        (folder / "keyfile").chmod(0o600)
        self.ca = issue(folder, "/CN=corp", SIGNER) if tls else None
        self.resolve(localhost="127.0.0.1")

    @property
    def prefix(self):
        return ["sh", "-c", OUTSIDE, str(self.folder / "hosts")]

    @property
    def host_aliases(self):
        return [{"ip": ip, "hostnames": [name]} for name, ip in self._names.items() if name != "localhost"]

    def resolve(self, **names):
        self._names |= names
        (self.folder / "hosts").write_text("".join(f"{ip} {name}\n" for name, ip in self._names.items()))

    def certificate(self, *names):
        listed = ",".join(f"DNS:{name}" for name in names)
        return pair(issue(self.folder, "/O=corp/CN=mongodb", [*LEAF, f"subjectAltName={listed}"], self.ca))

    def start(self, name, program, *flags):
        host, port = f"{name}.corp.test", inside.free_port()
        self.resolve(**{host: network.CONTROL_IP})
        flags = [*flags, f"--port={port}", "--bind_ip_all", f"--keyFile={self.folder}/keyfile", "--nounixsocket"]
        if self.ca:
            served = self.certificate(host)
            (pem := self.folder / f"{name}.pem").write_text(served.key + served.certificate)
            flags += ["--tlsMode=requireTLS", f"--tlsCertificateKeyFile={pem}", f"--tlsCAFile={self.ca}.crt"]
            flags += ["--tlsAllowConnectionsWithoutCertificates"]
        command = [*self.prefix, paths.TOOLS / "mongodb-8.0/bin" / program, *flags]
        self._running[f"{host}:{port}"] = self.enter_context(inside.background(command, self.folder / f"{name}.log"))
        return f"{host}:{port}"

    def member(self, name, index, *flags, oplog=100):
        (data := self.folder / f"{name}{index}").mkdir()
        own = [f"--dbpath={data}", f"--replSet={name}", f"--oplogSize={oplog}", "--wiredTigerCacheSizeGB=0.25"]
        return self.start(f"{name.lower()}{index}", "mongod", *own, *flags)

    def replset(self, name, size, *flags, oplog=100, users=True):
        hosts = [self.member(name, index, *flags, oplog=oplog) for index in range(size)]
        members = [{"_id": index, "host": host} for index, host in enumerate(hosts)]
        members[0]["priority"] = 2
        self.ask(hosts[0], {"replSetInitiate": {"_id": name, "members": members}}, user=None)
        if users:
            self.ask(hosts[0], root("admin"), user=None)
        return hosts

    def power_off(self, *addresses):
        for address in addresses:
            self._running[address].kill()

    def ask(self, address, command, database="admin", user="admin"):
        """It is tried until it works."""
        options = {"username": user, "password": PASSWORD} if user else {}
        options |= {"tls": True, "tlsInsecure": True} if self.ca else {}

        def attempt():
            port = int(address.rpartition(":")[2])
            with closing(pymongo.MongoClient("127.0.0.1", port, directConnection=True, **options)) as client:
                try:
                    return client[database].command(command)
                except pymongo.errors.PyMongoError as error:
                    return print(error)

        return eventually(partial(inside.call, attempt))

    def client(self, hosts, **options):
        """As `Site.client` takes it."""
        query = "&".join(f"{key}={value}" for key, value in (options | {"tls": str(bool(self.ca)).lower()}).items())
        trust = {"ca.crt": self.ca.with_suffix(".crt").read_text()} if self.ca else {}
        return {"connectionStringStandard": f"mongodb://admin:{PASSWORD}@{','.join(hosts)}/?{query}", **trust}


def joining(site, machines, seeds):
    site.confined()
    site.kubectl("create", "secret", "generic", "their-key", f"--from-file={machines.folder}/keyfile")
    site.variables["join"] = {"seeds": seeds, "keyfile_secret_ref": {"name": "their-key", "key": "keyfile"}}
    site.client_prefix = machines.prefix


def advertised(machines, service, size):
    """A group's `expose`, with names that lead to a node."""
    machines.resolve(**{f"{service}-{ordinal}.k8s.test": NODE for ordinal in range(size)})
    port, machines.first_node_port = machines.first_node_port, machines.first_node_port + size
    return {"type": "NodePort", "host": "{pod}.k8s.test", "node_port": port, "advertise": True}


def addresses(service, group):
    return [f"{service}-{n}.k8s.test:{group['expose']['node_port'] + n}" for n in range(group["size"])]

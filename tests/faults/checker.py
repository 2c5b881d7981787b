"""What must hold after every case. It asks Kubernetes and MongoDB, and not the collection's planners."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta

from integration.harness import eventually

UNFINISHED = re.compile(r"balancer|restore(-.*)?|recovering|tls-mode-next|exporters|volumes-moving|fencing\..*")


class Ledger:
    """A writer beside the case, and every write of this cluster that was ever acknowledged."""

    def __init__(self, site, secret=None):
        """`secret` is the client's, where the cluster has no user `writer`."""
        self.site, self.secret, self.acknowledged, self._process = site, secret, set(), None

    def stored(self):
        return set(json.loads(self.site.client("keys", "writer", self.secret).communicate(timeout=120)[0]))

    def set_ids(self):
        """That of a set which is not ours yet, so that no record has it."""
        if not self.secret:
            return {}
        answer = self.site.client("set_ids", secret=self.secret).communicate(timeout=120)[0]
        return {self.site.rs0["name"]: json.loads(answer)["id"]}

    def start(self):
        self._process, count = self.site.client("record", "writer", self.secret), len(self.acknowledged)
        self._reader = threading.Thread(target=lambda: self.acknowledged.update(_keys(self._process)))
        self._reader.start()
        eventually(lambda: len(self.acknowledged) > count, 60)

    def stop(self):
        if process := self._process:
            process.stdin.close()
            self._reader.join(60)
            process.kill()
            process.wait()
        self._process = None


def _keys(process):
    return (line.strip() for line in process.stdout if len(line) == 33)


def set_ids(site):
    """As recorded. `violations` holds them against what the members say."""
    noted = site.all("configmap").get("db-mongodb-record", {}).get("data", {})
    return {key.removeprefix("id."): value for key, value in noted.items() if key.startswith("id.")}


def violations(site, ledger, earlier_ids):
    found = []
    if lost := ledger.acknowledged - ledger.stored():
        found.append(f"{len(lost)} of {len(ledger.acknowledged)} acknowledged writes are lost")
    statefulsets = site.all("statefulset")
    for name, earlier in earlier_ids.items():
        if f"removed.{name}" not in site.get("configmap", "db-mongodb-record")["data"]:
            now = str(site.mongo(name, {"replSetGetConfig": 1})["config"]["settings"]["replicaSetId"])
            found += [f"the ID of {name} went from {earlier} to {now}"] if now != earlier else []
    return found + [f"left over: {thing}" for thing in leftovers(site, statefulsets)]


def leftovers(site, statefulsets):
    objects, found = site.all("configmap"), []
    found += [f"{key} in the record" for key in objects.pop("db-mongodb-record")["data"] if UNFINISHED.fullmatch(key)]
    del objects["db-mongodb-history"]
    users = site.kubectl("get", "statefulset,cronjob", "-o", "json")
    found += [
        f"ConfigMap {name}"
        for name in objects
        if name.startswith("db-") and name not in users and "backup-scripts" not in name
    ]
    wanted = {f"{name}-{ordinal}" for name, item in statefulsets.items() for ordinal in range(item["spec"]["replicas"])}
    pods = {name for name, pod in site.all("pod").items() if "job-name" not in pod["metadata"].get("labels", {})}
    found += [f"Pod {name}" for name in pods - wanted]
    # Kubernetes clears a Job with a time to live or a CronJob, and the next writing run takes an expired Lease over.
    for name, job in site.all("job").items():
        is_cleared = "ttlSecondsAfterFinished" in job["spec"] or "ownerReferences" in job["metadata"]
        found += [] if is_cleared else [f"Job {name}"]
    for name, lease in site.all("lease").items():
        renewed = datetime.fromisoformat(lease["spec"]["renewTime"])
        found += [f"Lease {name}"] if datetime.now(UTC) - renewed < timedelta(seconds=3) else []
    if "changed-at" in str([one["metadata"] for name, one in site.all("secret").items() if "keyfile" in name]):
        found.append("a phase of the keyfile")
    if "mongos" in site.variables and not site.balancing():
        found.append("a stopped balancer")
    return found

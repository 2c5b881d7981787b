"""A small database, and what else the tests of backups share."""

import json
import os
import re
import subprocess
import time
from datetime import UTC, datetime

from integration.harness import eventually, kubectl

ORDERS = [{"_id": number, "sku": f"sku-{number}"} for number in range(200)]
S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
FINGERPRINT = "shopt -s globstar dotglob; stat --format '%n %s %y %z' {0} {0}/**"


def stock(site, target="rs0"):
    with site.server(target) as server:
        server.run({"insert": "orders", "documents": ORDERS}, "shop", 60)
        index = {"key": {"sku": 1}, "name": "by_sku", "unique": True}
        server.run({"createIndexes": "orders", "indexes": [index]}, "shop", 60)


def assert_stocked(site, target="rs0"):
    assert site.documents(target, "shop", "orders") == ORDERS
    indexes = site.mongo(target, {"listIndexes": "orders"}, "shop")["cursor"]["firstBatch"]
    assert {index["name"]: index.get("unique") for index in indexes} == {"_id_": None, "by_sku": True}


def listed(site):
    return site.module("backup_info", {})


def states(site):
    return {backup["name"]: backup["state"] for backup in listed(site)["backups"]}


def take(site):
    return re.search(r"backup (\S+) is done", site.play(tasks=[{"operatorless.mongodb.backup": {}}]).output)[1]


def restore(site, *arguments, **options):
    return site.run(*arguments, playbook="restore", confirm=site.name, **options)


def failed_restore(site, **options):
    return site.fails(playbook="restore", confirm=site.name, **options)


def minio():
    return json.loads(subprocess.run(["lab", "minio"], capture_output=True, check=True, timeout=150).stdout)


def with_backups(site, kind, **more):
    """Gives a site that is not deployed yet the backups of this kind: mongodump, pbm or minio."""
    site.kind = kind
    storage = {"volume": {"size": "2Gi"} | ({"class": "shared"} if kind == "pbm" else {})}
    if kind == "minio":
        s3 = minio()
        site.create("Secret", "s3", stringData={key: s3[key] for key in ("ca.crt", *S3_KEYS)})
        place = {"bucket": s3["bucket"], "endpoint_url": s3["endpoint_url"]}
        storage = {"s3": place | {"ca_secret": "s3", "credentials_secret": "s3"}}
    engine = {"engine": "mongodump"} if kind == "mongodump" else {"image": "lab.invalid/pbm:2"}
    site.variables["backup"] = engine | {"storage": storage} | more
    return site


def in_storage(site, script):
    """Runs a script in the folder of the site's namespace."""
    if site.kind != "minio":
        return site.on_volume("db-backups", f"cd {site.namespace}; {script}")
    script = f"cd /data/backups/{site.namespace}; {script}"
    return kubectl("--namespace", "lab", "exec", "minio", "--", "bash", "-ec", script)


def load(site, megabytes, database="bulk", target="rs0", size=100_000):
    """Documents of that many bytes, which do not compress."""
    numbers, batch = range(megabytes * 1_000_000 // size), 10_000_000 // size
    with site.server(target) as server:
        for first in numbers[::batch]:
            documents = [{"_id": n, "n": n, "pad": os.urandom(size)} for n in numbers[first : first + batch]]
            server.run({"insert": "things", "documents": documents}, database, 120)


def count(site, database="bulk", collection="things", target="rs0"):
    return site.mongo(target, {"count": collection, "query": {"_id": {"$exists": True}}}, database)["n"]


def health(site):
    return site.status()[1][site.name]


def throwaways(site):
    return [name for name in site.all("job,pod,pvc,secret") if re.search("-(drill|rehearsal)-", name)]


def moment():
    """A second that lies between all earlier and all later writes."""
    time.sleep(1.2)
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    time.sleep(1.2)
    return now


def await_window(site, until):
    eventually(lambda: any(window["from"] <= until <= window["to"] for window in listed(site)["windows"]), 180)

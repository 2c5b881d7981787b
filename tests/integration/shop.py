"""A small database, for the tests of backups."""

import re

ORDERS = [{"_id": number, "sku": f"sku-{number}"} for number in range(200)]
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

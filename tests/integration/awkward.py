"""Seeded databases of the kinds that restores get wrong, and a picture of them to compare."""

import random
from datetime import UTC, datetime, timedelta

from bson import Binary, Decimal128, Int64, MaxKey, ObjectId, Regex, Timestamp

from plugins.module_utils._mongodb import inspect

DATABASES = ("odd", "Ünï-códe", "a+b=c")
NAMES = ("with space", "dot.ted", "st*r", "pro%20cent", "日本語", "-dash", "com,ma", "quo'te", "a/b")
EPOCH = datetime(2026, 1, 1, tzinfo=UTC)


def _value(chance):
    return chance.choice(
        [
            chance.random(),
            Int64(chance.getrandbits(62)),
            Decimal128(f"{chance.getrandbits(40)}.10"),
            Binary(chance.randbytes(20), 0x80),
            ObjectId(chance.randbytes(12)),
            Regex("^a.*", "i"),
            Timestamp(chance.getrandbits(30), 1),
            EPOCH - timedelta(days=chance.randrange(40_000)),
            MaxKey(),
            None,
            "\x00 ß \U0001f600",
            {"2": 1, "1": [[], {}], "": "an empty name"},
        ]
    )


def build(server, seed):
    chance = random.Random(seed)
    for database in DATABASES:
        _build(lambda command, database=database: server.run(command, database, 120), chance)


def _build(run, chance):
    def fill(name, documents, **more):
        assert "writeErrors" not in run({"insert": name, "documents": documents, **more})

    def index(name, key, **options):
        run({"createIndexes": name, "indexes": [{"key": key, "name": "_".join(key), **options}]})

    def some():
        return [{"_id": n, "n": n, "v": _value(chance)} for n in chance.sample(range(1000), chance.randint(1, 60))]

    fill("checked", [{"_id": 1, "x": "old"}, {"_id": 2, "x": 1}])
    run({"collMod": "checked", "validator": {"x": {"$type": "int"}}})
    run({"create": "strict", "validator": {"$jsonSchema": {"required": ["never"]}}})
    fill("strict", some(), bypassDocumentValidation=True)
    run({"create": "capped", "capped": True, "size": 65536, "max": chance.randint(5, 30)})
    fill("capped", some())
    run({"create": "log", "capped": True, "size": 2**20})
    fill("log", [{"_id": -n} for n in range(2000)])  # Enough for several writers to mix up.
    run({"create": "clustered", "clusteredIndex": {"key": {"_id": 1}, "unique": True}})
    fill("clustered", some())
    index("clustered", {"n": -1})
    run({"create": "words", "collation": {"locale": chance.choice(["de", "fr", "sv"]), "strength": 2}})
    fill("words", [{"_id": word, "w": word} for word in ("Äpfel", "apfel", "Zebra")])
    index("words", {"w": 1}, unique=True, collation={"locale": "simple"})
    run({"create": "readings", "timeseries": {"timeField": "at", "metaField": "by", "granularity": "minutes"}})
    moments = [EPOCH + timedelta(minutes=17 * n) for n in range(chance.randint(50, 200))]
    fill("readings", [{"_id": n, "at": at, "by": n % 3, "c": chance.random()} for n, at in enumerate(moments)])
    index("readings", {"c": 1})
    fill("sessions", [{"_id": n, "until": EPOCH + timedelta(days=36_500)} for n in range(5)])
    index("sessions", {"until": 1}, expireAfterSeconds=60)
    run({"create": "empty"})
    index("empty", {"text": "text"})
    for name in chance.sample(NAMES, 4):
        fill(name, some())
        index(name, {"n": 1, "v.2": -1}, unique=True, partialFilterExpression={"n": {"$gt": chance.randrange(500)}})
    run({"create": "recent", "viewOn": "strict", "pipeline": [{"$match": {"n": {"$gt": 100}}}]})
    run({"create": "nested", "viewOn": "recent", "pipeline": [{"$project": {"n": 1}}]})


def picture(server, *databases):
    """Every collection's options, indexes and documents. repr tells apart what Python takes for equal."""
    found = {}
    for database in databases or inspect.databases(server):
        for info in server.collections(database):
            if (name := info["name"]).startswith("system."):
                continue
            order = [("$natural" if info["options"].get("capped") else "_id", 1)]
            listed = {} if info["type"] == "view" else server.run({"listIndexes": name}, database, 60)["cursor"]
            documents = server.find(database, name, sort=order)
            found[database, name] = {
                "type": info["type"],
                "options": info["options"],
                "indexes": {one["name"]: (one, list(one["key"])) for one in listed.get("firstBatch", [])},
                "documents": documents if info["type"] == "timeseries" else repr(documents),
            }
    return found

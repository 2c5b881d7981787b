"""An application. It reads a connection Secret from its first line of input."""

import json
import random
import select
import sys
import tempfile
import time
import uuid

import pymongo
from pymongo.errors import NotPrimaryError, PyMongoError, WriteConcernError, WriteError

PRIMARY_STEPPED_DOWN = 189


def attempt(action):
    try:
        return action()
    except PyMongoError as error:
        return getattr(error, "code", None) or type(error).__name__


def probe(uri, tls):
    def round_trip(address, **options):
        things = pymongo.MongoClient(address, **options).app.things
        return things.find_one(things.insert_one({"text": "hello"}).inserted_id)["text"]

    anonymous = "mongodb://" + uri.rpartition("@")[2]
    plain = uri.replace("tls=true", "tls=false")
    return {
        "with_secret": attempt(lambda: round_trip(uri, **tls)),
        "status": attempt(lambda: pymongo.MongoClient(uri, **tls).admin.command("serverStatus")["ok"]),
        "anonymous": attempt(lambda: round_trip(anonymous, **tls)),
        "without_tls": attempt(lambda: round_trip(plain, serverSelectionTimeoutMS=1000)),
    }


def login(uri, tls):
    admin = pymongo.MongoClient(uri, serverSelectionTimeoutMS=3000, **tls).admin
    granted = attempt(lambda: admin.command("connectionStatus")["authInfo"]["authenticatedUserRoles"])
    return sorted(f"{role['role']}@{role['db']}" for role in granted) if isinstance(granted, list) else granted


def set_ids(uri, tls):
    """Of every replica set, as its first member says."""
    client = pymongo.MongoClient(uri, **tls)
    if client.admin.command("hello").get("msg") == "isdbgrid":
        return {"shards": sorted(shard["host"] for shard in client.config.shards.find())}
    config = attempt(lambda: client.admin.command("replSetGetConfig")["config"])
    return (
        config
        if isinstance(config, int)
        else {"id": str(config["settings"]["replicaSetId"]), "members": config["members"]}
    )


def insert(writes, document, resent):
    """Even a bare replSetStepDown now and then refuses a write that the driver does not send to the next primary."""
    try:
        writes.insert_one(document)
    except (NotPrimaryError, WriteError, WriteConcernError) as error:
        if not isinstance(error, NotPrimaryError) and error.code != PRIMARY_STEPPED_DOWN:
            raise
        resent.add(document["_id"])
        time.sleep(0.1)  # For the driver to hear of it.
        writes.replace_one({"_id": document["_id"]}, document, upsert=True)


def write(uri, tls):
    """Until its input ends."""
    writes, run = pymongo.MongoClient(uri, w="majority", **tls).app.writes, uuid.uuid4().hex
    writes.insert_one({})
    print("writing", flush=True)
    acknowledged, resent, failed, stall = set(), set(), [], 0
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        key, started = uuid.uuid4().hex, time.monotonic()
        try:
            insert(writes, {"_id": key, "run": run}, resent)
            acknowledged.add(key)
        except PyMongoError as error:
            failed.append(str(error)[:300])
        stall = max(stall, time.monotonic() - started)
    lost = acknowledged - {document["_id"] for document in writes.find({"run": run})}
    return {
        "acknowledged": len(acknowledged),
        "resent": len(resent),
        "failed": failed,
        "lost": sorted(lost),
        "longest_stall": stall,
    }


def record(uri, tls):
    """Prints the key of each write as it is acknowledged, whatever becomes of the cluster."""
    writes = pymongo.MongoClient(uri, w="majority", timeoutMS=5000, **tls).app.writes
    while not select.select([sys.stdin], [], [], 0.2)[0]:
        key = uuid.uuid4().hex
        if attempt(lambda key=key: writes.insert_one({"_id": key}).inserted_id) == key:
            print(key, flush=True)


def keys(uri, tls):
    """Of all that `record` has written."""
    return [document["_id"] for document in pymongo.MongoClient(uri, **tls).app.writes.find()]


def transfer(uri, tls):
    """Moves money between accounts in transactions, so that any consistent state has the same sum."""
    client = pymongo.MongoClient(uri, w="majority", **tls)
    print("writing", flush=True)

    def move(session):
        for number, amount in zip(random.sample(range(40), 2), (1, -1), strict=True):
            client.bank.accounts.update_one({"_id": number}, {"$inc": {"balance": amount}}, session=session)

    done = 0
    while not select.select([sys.stdin], [], [], 0.02)[0]:
        with client.start_session() as session:
            session.with_transaction(move)
        done += 1
    return {"acknowledged": done, "resent": 0, "failed": [], "lost": []}  # Only the driver retries here.


if __name__ == "__main__":
    secret = json.loads(sys.stdin.readline())
    with tempfile.NamedTemporaryFile("w") as ca, tempfile.NamedTemporaryFile("w") as pem:
        print(secret.get("tls.pem"), file=pem, flush=True)
        print(secret.get("ca.crt"), file=ca, flush=True)
        trust = {"tlsCAFile": ca.name} if "ca.crt" in secret else {}
        trust |= {"tlsCertificateKeyFile": pem.name} if "tls.pem" in secret else {}
        modes = {mode.__name__: mode for mode in (probe, login, set_ids, write, record, keys, transfer)}
        print(json.dumps(modes[sys.argv[1]](secret["connectionStringStandard"], trust)))

"""Writes and reads a document with nothing but a connection Secret. It needs the cluster's DNS.

usage: client.py NAMESPACE SECRET
"""

import base64
import json
import subprocess
import sys
import tempfile

from pymongo import MongoClient


def main(namespace: str, name: str) -> None:
    stored = subprocess.check_output(["kubectl", "-n", namespace, "get", "secret", name, "-o", "json"])
    secret = {key: base64.b64decode(value).decode() for key, value in json.loads(stored)["data"].items()}
    with tempfile.NamedTemporaryFile("w") as ca:
        print(secret["ca.crt"], file=ca, flush=True)
        client: MongoClient[dict[str, object]] = MongoClient(secret["connectionStringStandard"], tlsCAFile=ca.name)
    with client:
        written = client.demo.greetings.insert_one({"text": "Hello from operatorless.mongodb"})
        print("Wrote and read back:", client.demo.greetings.find_one(written.inserted_id))


if __name__ == "__main__":
    main(*sys.argv[1:])

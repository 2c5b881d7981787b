"""Atlas's Secrets, on the real API server. No pod is started."""

import base64
import json
import subprocess
import uuid

import pytest

from atlas_stand_in import server
from unit.atlas import serving, simple

APP = {"username": "app", "password_secret_ref": {"name": "app-password"}}
REPORTS = {"username": "reports", "password": "from-the-inventory"}


@pytest.fixture
def atlas():
    with serving() as stand_in:
        yield stand_in


@pytest.fixture
def namespace():
    name = f"atlas-{uuid.uuid4().hex[:8]}"
    kubectl(name, "create", "namespace", name)
    yield name
    kubectl(name, "delete", "namespace", name, "--wait=false")


def kubectl(namespace, *arguments):
    return subprocess.run(["kubectl", "-n", namespace, *arguments], check=True, capture_output=True, text=True).stdout


def create_secret(namespace, name, **keys):
    kubectl(namespace, "create", "secret", "generic", name, *(f"--from-literal={key}={keys[key]}" for key in keys))


def passwords(namespace):
    items = json.loads(kubectl(namespace, "get", "secrets", "-o", "json"))["items"]
    return {item["metadata"]["name"]: base64.b64decode(item["data"].get("password", "")).decode() for item in items}


def test_secrets_are_checked_first_and_then_follow_the_users(atlas, namespace):
    options = {"login": {}, "credentials_secret": "keys", "namespace": namespace, "deployment": simple("FLEX")}
    create_secret(namespace, "keys", clientId=server.CLIENT_ID, clientSecret=server.CLIENT_SECRET)
    assert "no Secret app-password" in atlas.refusal(**options, connection_secrets=[APP])
    assert "someone else" in atlas.refusal(**options, connection_secrets=[REPORTS | {"secret_name": "keys"}])

    create_secret(namespace, "app-password", password="from-a-secret")
    theirs = passwords(namespace)
    atlas.apply(**options, connection_secrets=[APP, REPORTS])
    assert "from-" not in json.dumps(atlas.result)
    ours = {"orders-app-connection": "from-a-secret", "orders-reports-connection": "from-the-inventory"}
    assert passwords(namespace) == theirs | ours

    atlas.apply(**options, connection_secrets=[REPORTS | {"password": "new"}])
    assert passwords(namespace) == theirs | {"orders-reports-connection": "new"}

    atlas.apply(**options, connection_secrets=[], state="absent", resource_policy="keep")
    assert (passwords(namespace), list(atlas.api.clusters)) == (theirs, ["orders"])


def test_an_account_that_may_not_write_secrets_buys_no_cluster_and_need_not_list_them(atlas, namespace):
    options = {"namespace": namespace, "deployment": simple("M0"), "connection_secrets": [REPORTS]}
    options |= {"impersonate_user": "deployer"}
    kubectl(namespace, "create", "role", "read", "--verb=get", "--resource=secrets")
    kubectl(namespace, "create", "rolebinding", "read", "--role=read", "--user=deployer")
    assert "lacks: create on secrets" in atlas.refusal(**options)

    kubectl(namespace, "create", "role", "write", "--verb=create,patch,delete", "--resource=secrets")
    kubectl(namespace, "create", "rolebinding", "write", "--role=write", "--user=deployer")
    atlas.apply(**options)
    assert list(passwords(namespace)) == ["orders-reports-connection"]
    atlas.apply(**options, state="absent", deletion_protection=False)
    assert passwords(namespace) == {}

"""A bundle for a support case holds no secret."""

import base64
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from plugins.module_utils._features.diagnosis.plan import Censor, concerns, presentable, referenced_secrets
from unit.namespace import resource, running


def secret(**values):
    return resource(
        "Secret", "any", data={key: base64.b64encode(text.encode()).decode() for key, text in values.items()}
    )


@pytest.mark.parametrize("seed", range(50))
def test_a_value_is_hidden_in_each_form_that_a_log_gives_it(seed):
    rng = random.Random(seed)
    value = "Z" + "".join(rng.choices('ab1 /@:+%"\\é✓$.*[', k=rng.randrange(4, 30))) + "Q"
    censor = Censor([secret(password=value + rng.choice(["", "\n", "\r\n"]), prefix=value[:4])])
    for form in (value, quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1]):
        assert censor.text(f"<{form}>") == "<(hidden)>"
    assert censor.values({"list": [value, 7, None]}) == {"list": ["(hidden)", 7, None]}


def test_keys_are_hidden_line_by_line_and_names_stay():
    pem = "-----BEGIN PRIVATE KEY-----\nfirstline\nsecondline\n-----END PRIVATE KEY-----\n"
    held = secret(pem=pem, keyfile='- "oldkey"\n- newkey\n', username="admin", MONGODB_BACKUP_USER="backup")
    text = f"admin backup {json.dumps(pem)} oldkey newkey {held['data']['pem']} mongodb://app:unknown@db/"
    assert Censor([held]).text(text) == (
        'admin backup "-----BEGIN PRIVATE KEY-----\\n(hidden)\\n(hidden)\\n-----END PRIVATE KEY-----\\n" '
        "(hidden) (hidden) (hidden) mongodb://app:(hidden)@db/"
    )


def test_an_object_loses_its_values_its_scripts_and_the_copy_that_kubectl_keeps():
    held = secret(password="x")
    held["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "x", "checksum": "x"}
    assert '"x"' not in json.dumps(presentable(held)) and presentable(held)["data"] == {"password": "(hidden)"}
    hook = resource("ConfigMap", "hook", {"operatorless.mongodb/hook": "rs0"}, data={"hook.sh": "x"})
    assert presentable(hook)["data"] == {"hook.sh": "(hidden)"}
    env = [{"name": "TZ", "value": "UTC"}, {"name": "Api_Key", "value": "x"}]
    shown = presentable(resource("Pod", "pod", spec={"containers": [{"env": env}]}))
    assert [one["value"] for one in shown["spec"]["containers"][0]["env"]] == ["UTC", "(hidden)"]


def test_every_secret_that_a_pod_can_see_is_found():
    assert {"db-mongodb-keyfile", "db-ssl"} <= {*referenced_secrets(running().get("StatefulSet", "db-rs0"))}
    container = {"envFrom": [{"secretRef": {"name": "a"}}], "env": [{"valueFrom": {"secretKeyRef": {"name": "b"}}}]}
    volumes = [
        {"projected": {"sources": [{"secret": {"name": "c"}}]}},
        {"csi": {"nodePublishSecretRef": {"name": "d"}}},
    ]
    spec = {"containers": [container], "volumes": volumes, "imagePullSecrets": [{"name": "e"}]}
    assert sorted(referenced_secrets({"spec": spec})) == list("abcde")


def test_events_are_those_of_the_clusters_objects_also_where_they_are_gone():
    names = ["db-rs0-7", "mongod-data-db-rs0-7", "adopted-0", "dbx-rs0-0", "web"]
    ours = [resource("Pod", "adopted-0")]
    assert [name for name in names if concerns({"involvedObject": {"name": name}}, ours, "db")] == names[:3]

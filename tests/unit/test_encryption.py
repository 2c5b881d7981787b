"""Encryption at rest, the settings of other editions, and the passwords among them."""

import base64
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.plan.rollouts import plan_templates
from plugins.module_utils._cluster.plan.teardown import plan_destroy
from plugins.module_utils._features.encryption.manifests import choose_encryption
from plugins.module_utils._features.encryption.plan.key import plan_key, require_key_kept
from plugins.module_utils._features.encryption.plan.refills import Refill, require_confirmed
from plugins.module_utils._features.members.manifests.files import group_files
from plugins.module_utils._features.members.manifests.passwords import FILL_PASSWORDS, split_passwords
from plugins.module_utils._features.members.plan.survey import Request, plan_members, survey
from plugins.module_utils._features.versions.plan.edition import check_edition
from plugins.module_utils._model.kubernetes import meta
from plugins.module_utils._model.kubernetes.secrets import secret, secret_value
from plugins.module_utils._model.plan import approval_of, check_approval, plan_id
from plugins.module_utils._model.reports import Report
from plugins.module_utils._model.steps import changes
from unit.namespace import (
    Namespace,
    answering,
    claim,
    cluster,
    plan,
    replset,
    running,
    start,
    storage_class,
    texts,
)

PERCONA = {"image": "percona/percona-server-mongodb:8.0"}
ON, SECRET, KEY = PERCONA | {"encryption": True}, "db-mongodb-encryption-key", base64.b64encode(bytes(32)).decode()
VAULT = {"server_name": "vault", "secret": "secret/data/db", "token_secret_ref": {"name": "token"}}
SAMPLE = Path(__file__).parents[3] / "shared/adoption/samples/percona/statefulset-rs0.yaml"


def with_data(**variables):
    namespace = running(**variables)
    return namespace.add(
        *(claim(f"mongod-data-{pod}", "10Gi", labels=meta.cluster_labels(cluster())) for pod in namespace.names("Pod"))
    )


def planned(namespace, encrypted=(), **variables):
    """`encrypted` has what each member says, or None where it is silent."""
    spec = as_recorded(namespace, cluster(**variables))
    said = {pod: state for pod, state in zip(spec.home.configs, encrypted, strict=False) if state is not None}
    reports = {pod: replace(one, encrypted=said[pod]) for pod, one in answering(spec.home, said, "db-rs0-0").items()}
    return plan(namespace, spec, {"rs0": reports})


def refilled(found):
    return [re.search(r"db-rs0-\d", step.text)[0] for step in found.steps if isinstance(step, Refill)]


def test_a_new_cluster_gets_a_key_that_cannot_be_edited_and_a_plan_id_that_holds():
    first, second = (planned(Namespace(storage_class()), **ON) for _ in range(2))
    assert plan_id(first.steps, "db") == plan_id(second.steps, "db") and refilled(first) == []
    live = Namespace().carry_out(first.steps).get("Secret", SECRET)
    assert live["immutable"] and len(base64.b64decode(secret_value(live, "encryption-key"))) == 32


def test_existing_data_is_refilled_only_once_confirmed_and_a_rerun_spares_what_is_done():
    namespace = with_data(**PERCONA)
    found = planned(namespace, [False] * 3, **ON)
    assert refilled(found) == ["db-rs0-0", "db-rs0-1", "db-rs0-2"]
    with pytest.raises(InputError, match="mongodb_confirm: a change of encryption deletes"):
        require_confirmed(cluster(), found.steps)
    require_confirmed(cluster(confirm="other,db"), found.steps)
    namespace.carry_out(found.stages["credentials"])
    assert refilled(planned(namespace, [False, None, True], **ON)) == ["db-rs0-0", "db-rs0-1"]
    namespace.carry_out(planned(namespace, [True] * 3, **ON).stages["encryption"])
    assert planned(namespace, [True, None, True], **ON).stages["encryption"] == []
    assert refilled(planned(namespace, [True, False, True], **ON)) == ["db-rs0-1"]


def test_an_approved_change_covers_every_step_of_its_refills():
    namespace = with_data(**PERCONA)
    approved = approval_of(planned(namespace, [False] * 3, **ON).steps)
    for name in namespace.names("PersistentVolumeClaim"):
        namespace.patch("PersistentVolumeClaim", name, {"metadata": {"uid": name}})
    spec, request = cluster(**PERCONA), Request(wipes=frozenset(namespace.names("PersistentVolumeClaim")))
    view = survey(namespace, spec, spec.home, answering(spec.home, spec.home.configs, "db-rs0-0"), request, [])
    steps = changes(plan_members(spec, spec.home, view, request))
    assert "suspend the vote of db-rs0-0, whose volume is to go" in texts(steps)
    check_approval(steps, approved)


def test_the_key_stays_mounted_until_no_volume_needs_it_and_is_deleted_only_with_the_volumes():
    namespace = with_data(**ON)

    def mounts_key():
        namespace.carry_out(planned(namespace, [True] * 3, **PERCONA).stages["replsets_statefulsets"])
        return SECRET in str(namespace.get("StatefulSet", "db-rs0"))

    namespace.carry_out(planned(namespace, [True] * 3, **PERCONA).stages["credentials"])
    assert mounts_key() and len(refilled(planned(namespace, [True, True, False], **PERCONA))) == 2
    namespace.carry_out(planned(namespace, [False] * 3, **PERCONA).stages["encryption"])
    assert not mounts_key() and namespace.get("Secret", SECRET)
    for volumes in (False, True):
        assert (SECRET in str(texts(plan_destroy(namespace, cluster(), volumes)))) == volumes


@pytest.mark.parametrize("lost", [[], ["db-mongodb-record"], ["db-mongodb-record", "db-rs0"]])
def test_no_key_is_generated_over_data_that_may_need_another(lost):
    namespace = with_data(**ON)
    namespace.items = {key: item for key, item in namespace.items.items() if key[1] not in (SECRET, *lost)}
    with pytest.raises(Refusal, match="never generated over data"):
        plan_key(namespace, cluster(**ON), {})


def test_the_key_may_move_to_another_secret_but_never_change():
    namespace, mine = with_data(**ON), {"key_secret_ref": {"name": "mine"}}
    key = secret_value(namespace.get("Secret", SECRET), "encryption-key")
    namespace.add(secret(cluster(), "mine", {"encryption-key": f"{key}\r\n"}))
    assert refilled(planned(namespace, [True] * 3, **PERCONA, encryption=mine)) == []
    for held, wanted, says in (
        (KEY, mine, "another key than the cluster's volumes"),
        ("0" * 64, mine, "not 32 bytes in base64"),
        (key, {"vault": VAULT}, "is in a Secret"),
    ):
        namespace.add(secret(cluster(), "mine", {"encryption-key": held}))
        with pytest.raises(InputError, match=says) as raised:
            plan_key(namespace, cluster(encryption=wanted), {})
        assert held not in str(raised.value)


@pytest.mark.parametrize("left", [{}, {"encryption-key": KEY}], ids=["deleted", "replaced"])
def test_the_last_holders_of_a_key_are_not_stopped(left):
    namespace = with_data(**ON)
    require_key_kept(namespace, cluster(**ON))
    namespace.add(secret(cluster(), SECRET, left))
    for stopping in (require_key_kept, lambda *given: plan_destroy(*given, volumes=False)):
        with pytest.raises(Refusal, match="db-rs0-0 has the key in /run/operatorless/encryption"):
            stopping(namespace, cluster(**ON))
    assert plan_destroy(namespace, cluster(**ON), volumes=True)


def test_a_wrong_path_in_vault_can_be_corrected_until_a_member_runs_with_it():
    namespace = with_data(**PERCONA).add(secret(cluster(), "token", {"token": "t"}))
    wrong, right = (PERCONA | {"encryption": {"vault": VAULT | {"secret": f"secret/data/{name}"}}} for name in "ab")
    found = planned(namespace, [False] * 3, **wrong)
    start(namespace.carry_out(found.stages["credentials"] + found.stages["replsets_statefulsets"]), "db-rs0-2")
    assert len(refilled(planned(namespace, [False, False, None], **right))) == 3
    with pytest.raises(InputError, match="is under secret/data/a in Vault"):
        planned(namespace, [False, False, True], **right)


def test_data_that_configuration_encrypted_gets_no_new_key_and_can_go_back_to_it():
    by_hand = PERCONA | replset(configuration={"security.enableEncryption": True})
    namespace = with_data(**by_hand).add(secret(cluster(), "mine", {"encryption-key": KEY}))
    with pytest.raises(Refusal, match="never generated over data"):
        planned(namespace, [True] * 3, **ON)
    found = planned(namespace, [True] * 3, **PERCONA, encryption={"key_secret_ref": {"name": "mine"}})
    back = planned(namespace.carry_out(found.stages["credentials"]), [True] * 3, **by_hand)
    assert refilled(found) == refilled(back) == back.stages["replsets_statefulsets"] == []


def test_a_member_that_returns_to_an_old_claim_is_looked_at():
    namespace = with_data(**ON).add(claim("mongod-data-db-rs0-3", "10Gi", labels=meta.cluster_labels(cluster())))
    assert refilled(planned(namespace, [True] * 3, **ON, **replset(size=5))) == ["db-rs0-3"]


def test_an_encrypted_cluster_does_not_move_to_the_community_server():
    namespace = with_data(**ON)
    with pytest.raises(InputError, match="Community server"):
        check_edition(
            namespace, as_recorded(namespace, cluster(encryption=True)), {"db-rs0-0": Report(community=False)}
        )


def test_a_lone_member_cannot_be_refilled():
    with pytest.raises(InputError, match="no second member"):
        planned(with_data(**PERCONA, **replset(size=1)), [False], **ON, **replset(size=1))


def started(folder, script, *arguments):
    """The command that this part of the start script leaves, in a pod whose files are in the folder."""
    for path in ("/data/db", "/etc/operatorless", "/run/operatorless"):
        script = script.replace(path, f"{folder}{path}")
        Path(f"{folder}{path}").mkdir(parents=True, exist_ok=True)
    start = f'set -euo pipefail\nfail() {{ echo "$1"; exit; }}\nprivate={folder}/run/operatorless HOSTNAME=db-rs0-1\n'
    script = f'{start}{script}echo "$@"'
    done = subprocess.run(["bash", "-c", script, "-", *arguments], capture_output=True, text=True, check=True)
    return done.stdout.replace(str(folder), "").split()


def flags(folder, spec, files=()):
    for name in ("etc/operatorless/encryption/secret", *(f"data/db/{file}" for file in files)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(KEY)
    script = choose_encryption(spec, spec.encryption or spec.existing.encryption)
    return started(folder, f"server() {{ echo --enableEncryption; }}\n{script}", "server")[1:]


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize(
    ("files", "encrypted"),
    [
        ([], None),
        (["operatorless-encrypted"], None),
        (["WiredTiger"], False),
        (["WiredTiger", "key.db"], True),
        (["WiredTiger", "operatorless-encrypted"], True),
    ],
)
def test_a_volume_is_opened_as_it_was_made_and_an_empty_one_as_the_inventory_says(tmp_path, wanted, files, encrypted):
    spec = cluster(encryption=wanted).having(encryption=cluster(**ON).encryption)
    expected = ["--enableEncryption", "--encryptionKeyFile=/run/operatorless/encryption"]
    assert flags(tmp_path, spec, files) == expected * (wanted if encrypted is None else encrypted)
    assert all(file.stat().st_mode & 0o077 == 0 for file in (tmp_path / "run/operatorless").iterdir())


@pytest.mark.skipif(not SAMPLE.exists(), reason="needs a StatefulSet that Percona's operator made")
def test_the_flags_and_the_secret_are_those_of_perconas_operator(tmp_path):
    theirs = yaml.safe_load(SAMPLE.read_text())["spec"]["template"]["spec"]
    spec, given = cluster(name="some-name", encryption=True), theirs["containers"][0]["args"]
    assert {flag.partition("=")[0] for flag in flags(tmp_path, spec)} <= {flag.partition("=")[0] for flag in given}
    assert spec.encryption.secret in str(theirs["volumes"]) and f"/{spec.encryption.key}" in str(given)


def test_each_member_has_a_secret_of_its_own_in_vault(tmp_path):
    assert flags(tmp_path, cluster(encryption={"vault": VAULT | {"caSecretRef": {"name": "ca"}}})) == [
        *("--enableEncryption", "--vaultServerName=vault", "--vaultPort=8200"),
        *("--vaultTokenFile=/run/operatorless/encryption", "--vaultServerCAFile=/etc/operatorless/encryption/ca.crt"),
        "--vaultSecret=secret/data/db/db-rs0-1",
    ]


@pytest.mark.parametrize(
    "variables",
    [
        {"encryption": True},
        replset(configuration={"auditLog": {"destination": "console"}}),
        replset(configuration={"security.ldap.servers": "ldap"}),
        replset(configuration={"security.enableEncryption": False}),
        replset(configuration={"setParameter": {"oidcIdentityProviders": "[]"}}),
        replset(configuration={"setParameter": {"authenticationMechanisms": "SCRAM-SHA-256,MONGODB-OIDC"}}),
    ],
)
def test_another_editions_settings_are_refused_by_the_images_name_or_the_servers_word(variables):
    def says(image, community):
        return running(image=image), cluster(image=image, **variables), {"db-rs0-0": Report(community=community)}

    for arguments in ((Namespace(), cluster(**variables), {}), says("our/build:1", True)):
        with pytest.raises(InputError, match="is MongoDB's Community server"):
            check_edition(*arguments)
    check_edition(Namespace(), cluster(image="our/build:1", **variables), {})
    check_edition(*says("our/mongo:8.0", False))


def with_password(word):
    return PERCONA | replset(configuration={"security.ldap.bind": {"queryUser": "reader", "queryPassword": word}})


@pytest.mark.parametrize("word", ["hunter2", "a&b \\1 $(x) 'q' \"d\" #c: *\n\t", "Ünï 🔑", 12345, ["one", "two"]])
def test_a_password_reaches_the_server_as_it_was_given(tmp_path, word):
    spec = cluster(**with_password(word))
    group, folder = spec.home.groups[0], tmp_path / "etc/operatorless/passwords"
    folder.mkdir(parents=True)
    for name, text in split_passwords(group.configuration)[1].items():
        (folder / name).write_text(text)
    (tmp_path / "given").write_text(group_files(spec, spec.home, group)["data"]["mongod.conf"])
    command = started(tmp_path, FILL_PASSWORDS, "mongod", "--config", tmp_path / "given", "--flag")
    assert command == ["mongod", "--config", "/run/operatorless/server.conf", "--flag"]
    filled = yaml.safe_load((tmp_path / "run/operatorless/server.conf").read_text())
    assert filled["security"]["ldap"] == group.configuration["security"]["ldap"]


def test_a_password_is_in_no_other_object_and_its_change_is_a_rollout():
    namespace = running(**with_password("hunter2"))
    assert (
        "hunter2" not in str(namespace.items) and planned(namespace, **with_password("hunter2")).stages["prune"] == []
    )
    found = planned(namespace, **with_password("hunter3"))
    assert "hunter3" not in str(found.inputs)
    assert texts(found.stages["replsets_statefulsets"]) == ["update StatefulSet db-rs0: its pods need replacing"]
    namespace.carry_out(found.steps)
    assert [name for name in namespace.names("Secret") if "passwords" in name] == ["db-rs0-passwords-2"]


def test_a_password_that_an_earlier_release_stored_restarts_nothing_until_it_changes():
    namespace, spec = running(**PERCONA), cluster(**with_password("hunter2"))
    namespace.carry_out(
        plan_templates(namespace, as_recorded(namespace, spec).having(password_versions={"db-rs0": 0}), spec.present)
    )
    for pod in namespace.names("Pod"):
        start(namespace, pod)
    found = planned(namespace, **with_password("hunter2"))
    assert "its pods need replacing" not in str(texts(found.steps)) and "Change the password" in found.warnings[0]
    assert "create Secret db-rs0-passwords-1" in texts(planned(namespace, **with_password("hunter3")).steps)

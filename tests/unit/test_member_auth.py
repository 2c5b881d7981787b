"""The way between the keyfile and x509, and required client certificates."""

import random

import pytest
import yaml

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._cluster.plan.rollouts import plan_templates, require_rolled_out
from plugins.module_utils._features.accounts.plan.credentials import plan_credentials
from plugins.module_utils._features.accounts.plan.rotation import check_rotation
from plugins.module_utils._features.backups.manifests.agent import JobLogin
from plugins.module_utils._features.members.manifests.files import group_files
from plugins.module_utils._features.tls.manifests.certificates import certificate_request, new_ca, new_server_pair
from plugins.module_utils._features.tls.manifests.subjects import membership, subject_of
from plugins.module_utils._features.tls.plan.auth_mode import modes_ahead
from plugins.module_utils._features.tls.plan.certificates import Material
from plugins.module_utils._features.tls.plan.issuing import wanted_certificate
from plugins.module_utils._model.kubernetes.objects import creation
from plugins.module_utils._model.kubernetes.pods import cluster_auth_mode
from plugins.module_utils._model.kubernetes.secrets import secret, secret_value
from plugins.module_utils._model.plan import approval_of, check_approval
from plugins.module_utils._model.spec import CLUSTER_AUTH_MODES
from unit.namespace import NOW, Namespace, cluster, plan, running, start, storage_class, texts

X509 = {"member_auth": "x509"}
CA = new_ca(cluster(), NOW)


def settled(namespace, **variables):
    return as_recorded(namespace, cluster(**variables))


def modes(namespace):
    templates = [live["spec"]["template"] for live in namespace.select("StatefulSet")]
    return {CLUSTER_AUTH_MODES.index(cluster_auth_mode(one)) for one in (*templates, *namespace.select("Pod"))}


def own(spec):
    return secret(spec, "own", Material(new_server_pair(spec, CA, NOW), CA.certificate).values)


@pytest.mark.parametrize("seed", range(5))
def test_servers_stay_neighbours_through_kills_evictions_and_changes_of_mind(seed):
    chance, namespace = random.Random(seed), running(mongos={})

    def run(goal, patience):
        spec = settled(namespace, mongos={}, tls={"member_auth": goal})
        for mode in (spec.cluster_auth_mode, *modes_ahead(spec)):
            for step in [*plan_templates(namespace, spec.having(cluster_auth_mode=mode), spec.present), *pods]:
                if (patience := patience - 1) < 0:
                    return
                start(namespace, step) if step in pods else namespace.carry_out([step])
                start(namespace, chance.choice(pods))
                assert max(modes(namespace)) - min(modes(namespace)) <= 1

    pods = namespace.names("Pod")
    for _ in range(8):
        run(chance.choice(["x509", "x509", "keyfile"]), chance.randrange(45))
    for goal, mode in (("x509", 3), ("keyfile", 0)):
        run(goal, 1000)
        assert modes(namespace) == {mode}


def test_a_plan_lists_three_rollouts_and_approves_their_writes():
    namespace = running()
    spec = settled(namespace, tls=X509)
    stages = plan(namespace, spec).stages
    assert texts(stages["member_auth"]) == [
        f"move the members' login to {mode}: restart 3 servers" for mode in ("sendKeyFile", "sendX509", "x509")
    ]
    assert stages["replsets_statefulsets"] == []
    for mode in modes_ahead(spec):
        steps = plan_templates(namespace, spec.having(cluster_auth_mode=mode), spec.present)
        assert len(steps) == 2
        check_approval(steps, approval_of(stages["member_auth"]))


@pytest.mark.parametrize("namespace", [Namespace(storage_class()), running()], ids=["new", "paused"])
def test_servers_that_all_start_together_need_no_stages(namespace):
    for name in namespace.names("Pod"):
        del namespace.items["Pod", name]
        namespace.patch("StatefulSet", "db-rs0", {"spec": {"replicas": 0}})
    spec = settled(namespace, tls=X509)
    conf = yaml.safe_load(group_files(spec, spec.home, spec.home.groups[0])["data"]["mongod.conf"])
    assert (conf["security"]["clusterAuthMode"], modes_ahead(spec)) == ("x509", ())


def test_a_run_of_some_parts_does_not_begin_and_says_so():
    namespace = running(mongos={})
    found = plan(namespace, settled(namespace, mongos={}, tls=X509, only="replsets"))
    assert found.stages["member_auth"] == [] and "only in a deploy of every part" in found.warnings[0]


def test_a_stage_brings_no_other_change_with_it():
    namespace = running()
    with pytest.raises(Refusal, match="StatefulSet db-rs0 is not as the inventory says"):
        require_rolled_out(namespace, settled(namespace, tls=X509, image="mongo:8.0.1"))


@pytest.mark.parametrize(
    ("tls", "says"),
    [
        (X509 | {"mode": "allowTLS"}, "x509 needs the mode preferTLS or requireTLS"),
        ({"member_auth": "keyFile"}, "Did you mean 'keyfile'"),
        ({"client_certificates": "required", "mode": "preferTLS"}, "could connect without TLS"),
        ({"auto_reload": True}, "it needs secret_name or issuer_ref"),
    ],
)
def test_settings_that_could_not_work_are_refused(tls, says):
    with pytest.raises(InputError, match=says):
        cluster(tls=tls)


def test_tls_is_not_given_up_under_members_that_log_in_with_it():
    with pytest.raises(InputError, match="First deploy member_auth: keyfile alone"):
        settled(running(tls=X509 | {"mode": "preferTLS"}), tls={"mode": "allowTLS"})


def test_the_generated_certificate_gets_the_members_subject_once():
    namespace = running()
    spec = settled(namespace, tls=X509)
    namespace.carry_out(plan_credentials(namespace, spec, NOW))
    held = secret_value(namespace.get("Secret", "db-ssl"), "tls.crt")
    assert membership(subject_of(held)) == {"O=mongodb", "OU=db members"}
    assert plan_credentials(namespace, spec, NOW) == plan_credentials(namespace, settled(namespace), NOW) == []


def test_cert_manager_is_asked_for_that_subject_and_not_again_on_the_way_back():
    issuer = {"issuer_ref": {"name": "ca"}, "duration": "1h"}
    assert "subject" not in certificate_request(cluster(tls=issuer))["spec"]
    asked = wanted_certificate(Namespace(), cluster(tls=issuer | X509))
    assert asked["spec"]["subject"] == {"organizations": ["mongodb"], "organizationalUnits": ["db members"]}
    assert wanted_certificate(Namespace(creation(asked).wanted), cluster(tls=issuer)) == asked


@pytest.mark.parametrize(
    ("made_for", "users", "says"),
    [
        (cluster(), [], "x509 needs an O, OU or DC"),
        (cluster(tls=X509), [{"name": "CN=app,OU=db members,O=mongodb", "db": "$external"}], "every right"),
    ],
)
def test_a_certificate_must_tell_members_from_clients(made_for, users, says):
    with pytest.raises(InputError, match=says):
        plan_credentials(Namespace(own(made_for)), cluster(tls=X509 | {"secret_name": "own"}, users=users), NOW)


def test_a_certificate_of_another_unit_does_not_split_running_members():
    namespace = running(tls=X509)
    other = cluster(tls=X509 | {"extra_names": ["*.db-rs0.mongodb.svc.cluster.local"]}, namespace="other")
    namespace.add(own(other))
    with pytest.raises(InputError, match="members know each other by O=mongodb, OU=db members"):
        plan_credentials(namespace, settled(namespace, tls=X509 | {"secret_name": "own"}), NOW)


def test_a_keyfile_that_nobody_uses_is_not_rotated():
    with pytest.raises(InputError, match="Rotate certificates"):
        check_rotation(Namespace(), cluster(tls=X509), {"keyfile"})


@pytest.mark.parametrize("mode", CLUSTER_AUTH_MODES)
def test_a_job_logs_in_as_the_modes_on_either_side_accept_too(mode):
    login = JobLogin.of_member(cluster().having(cluster_auth_mode=mode))
    assert ("MONGODB-X509" in login.options) == (mode in ("sendX509", "x509")) == bool(login.certificate)

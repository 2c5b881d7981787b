"""What a member's pod does by itself: hooks, probes, users and certificates."""

import time
from datetime import UTC, datetime

from integration.harness import eventually, lab_only, long
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.tls.manifests.certificates import new_ca, new_server_pair


@long
def test_a_failing_hook_fails_the_run_with_its_output_and_never_blocks_its_fix(fresh):
    fresh.rs0.update(size=1, hook_script={"script": "echo 'no licence file'; exit 3"})
    output = fresh.fails()
    assert "no licence file" in output and "The hook failed with status 3" in output

    fresh.rs0["hook_script"] = {"script": "sleep 100", "timeout": 1}
    assert "The hook did not finish within 1 s" in fresh.fails()

    fresh.create(
        "ConfigMap", "mine", data={"hook.sh": "echo 'hook: first'; touch /etc/operatorless/hook/x || exit 0; false"}
    )
    fresh.rs0["hook_script"] = {"script": "exit 1", "config_map_ref": {"name": "mine"}}
    fresh.run()
    assert fresh.lines("db-rs0-0", "hook:") == ["hook: first"]
    assert [name for name in fresh.all("configmap") if "hookscript" in name] == []

    fresh.patch("configmap", "mine", {"data": {"hook.sh": "echo 'hook: second'"}})
    assert "restart db-rs0-0: its hook changed" in fresh.run().steps
    assert fresh.lines("db-rs0-0", "hook:") == ["hook: second"]


def test_an_idle_pod_on_little_cpu_stays_ready_under_any_uid_and_collects_no_processes(fresh):
    fresh.rs0.update(
        size=1,
        resources={"requests": {"cpu": "10m"}, "limits": {"cpu": "250m"}},
        pod_security_context={"runAsUser": 1000680000, "runAsGroup": None, "fsGroup": 1000680000},
        configuration="storage.wiredTiger.engineConfig.cacheSizeGB: 0.5",
    )
    fresh.run()
    assert fresh.kubectl("exec", "db-rs0-0", "--", "id", "-u") == "1000680000\n"
    assert fresh.mongo("rs0", {"serverStatus": 1})["wiredTiger"]["cache"]["maximum bytes configured"] == 512 * 1024**2
    probe = fresh.get("pod", "db-rs0-0")["spec"]["containers"][0]["readinessProbe"]["exec"]["command"]
    fresh.kubectl("exec", "db-rs0-0", "--", "bash", "-ec", f"for _ in {{1..30}}; do {' '.join(probe)}; done")
    processes = "for name in /proc/[0-9]*/comm; do echo $(<$name); done"
    eventually(
        lambda: fresh.kubectl("exec", "db-rs0-0", "--", "bash", "-c", processes).split() == ["mongod", "bash"], 20
    )
    assert fresh.ready() == {"db-rs0-0"}


@long
def test_a_member_held_in_initial_sync_is_unready_voteless_and_never_restarted(fresh):
    hold = {"enableTestCommands": 1, "failpoint.initialSyncHangBeforeFinish": '{"mode": "alwaysOn"}'}
    fresh.rs0.update(size=1, nonvoting={"configuration": {"setParameter": hold}})
    process = fresh.start()
    eventually(lambda: "initialSyncHangBeforeFinish fail point" in fresh.kubectl("logs", "db-rs0-nv-0", check=False))
    container = fresh.get("pod", "db-rs0-nv-0")["spec"]["containers"][0]
    assert container.keys() & {"livenessProbe", "startupProbe"} == set()
    probe = container["readinessProbe"]
    time.sleep(probe["periodSeconds"] * probe["failureThreshold"] + 2)
    assert fresh.ready() == {"db-rs0-0"}
    fresh.mongo("db-rs0-nv-0", {"configureFailPoint": "initialSyncHangBeforeFinish", "mode": "off"})
    assert "still waiting: db-rs0-nv-0: STARTUP2" in fresh.finish(process).output
    assert fresh.get("pod", "db-rs0-nv-0")["status"]["containerStatuses"][0]["restartCount"] == 0


@lab_only
def test_a_users_own_certificate_is_checked_and_served_on_another_domain_and_port(fresh):
    def store(domain):
        issued_for = parse_cluster({"name": "db", "namespace": fresh.namespace, "cluster_domain": domain})
        ca = new_ca(issued_for, datetime.now(UTC))
        pair = new_server_pair(issued_for, ca, datetime.now(UTC))
        fresh.kubectl("delete", "secret", "mine", "--ignore-not-found")
        data = {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": ca.certificate}
        fresh.create("Secret", "mine", stringData=data)
        return ca.certificate

    fresh.create_namespace()
    fresh.variables |= {"tls": {"secret_name": "mine"}, "cluster_domain": "other.test"}
    fresh.rs0["configuration"] = {"net": {"port": 27100}}
    store("cluster.local")
    assert f"lacks the name db-rs0-0.db-rs0.{fresh.namespace}.svc.other.test" in fresh.refused()
    ca = store("other.test")
    fresh.run()
    secret = fresh.secret("db-admin-connection")
    assert secret["ca.crt"] == ca and ".svc.other.test:27100" in secret["connectionStringStandard"]
    assert fresh.probe()["with_secret"] == "hello"
    assert fresh.all("secret").keys() & {"db-ssl", "db-ca-cert"} == set()


@lab_only
@long
def test_the_edit_role_can_deploy_and_without_tls_authentication_is_still_required(fresh):
    fresh.create_namespace().kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
    fresh.variables["tls"] = {"mode": "disabled"}
    fresh.rs0["size"] = 1
    assert 'User "stranger" cannot' in fresh.refused(env={"K8S_AUTH_IMPERSONATE_USER": "stranger"})
    fresh.run(env={"K8S_AUTH_IMPERSONATE_USER": "editor"})
    probe = fresh.probe()
    assert (probe["without_tls"], probe["anonymous"]) == ("hello", 13)

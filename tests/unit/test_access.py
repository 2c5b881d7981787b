"""Who a kubeconfig makes us, as an API server on loopback sees it."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
import yaml

from plugins.module_utils._base import gate
from plugins.module_utils._base.errors import Failure, Transient
from plugins.module_utils._kubernetes import exec_plugin
from plugins.module_utils._kubernetes.streams import read_in
from unit.loopback import AUTHORITY, api_server, connect, encoded, kubeconfig, new_pair, request, websocket

VERSION = "client.authentication.k8s.io/v1"
PREAMBLE = f"""#!{sys.executable}
import datetime, json, os, pathlib, sys, time
with open(__file__ + ".runs", "a") as runs:
    runs.write("x")
    run = runs.tell()
def answer(seconds=None, **status):
    if seconds is not None:
        status["expirationTimestamp"] = datetime.datetime.fromtimestamp(time.time() + seconds, datetime.UTC).isoformat()
    print(json.dumps(dict(apiVersion="{VERSION}", kind="ExecCredential", status=status)))
"""
both_ways = pytest.mark.parametrize("send", [request, websocket])


@pytest.fixture
def api(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("K8S_AUTH_")]:
        monkeypatch.delenv(name)
    with api_server(tmp_path) as server:
        yield server


@pytest.fixture
def plugin(tmp_path):
    def write(body, **settings):
        (path := tmp_path / "login").write_text(PREAMBLE + body)
        path.chmod(0o700)
        return {"exec": {"apiVersion": VERSION, "command": str(path), **settings}}

    return write


def runs(folder):
    return len((folder / "login.runs").read_text())


def tokens(api):
    return [headers.get("Authorization", "").removeprefix("Bearer ") for headers in api.seen]


def refusal(api, config, **options):
    with pytest.raises(Failure) as caught:
        request(connect(config, **options))
    assert api.seen == []
    assert "s3cret" not in str(caught.value)
    return str(caught.value)


def saved(folder, config):
    (path := folder / "config").write_text(yaml.safe_dump(config))
    return str(path)


def test_a_missing_plugin_is_named_with_its_hint(api):
    user = {"exec": {"apiVersion": VERSION, "command": "no-such-login", "installHint": "Ask for the cloud's SDK."}}
    message = refusal(api, kubeconfig(api.url, user))
    assert "no-such-login" in message and "Ask for the cloud's SDK." in message


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("sys.exit('Your session has ended.')", "status 1. It said: Your session has ended."),
        ("sys.stderr.buffer.write(b'bad \\xff'); sys.exit(3)", "status 3. It said: bad"),
        ("print('s3cret')", "no ExecCredential"),
        ("print('[]')", "no ExecCredential"),
        ("print('Log in first.', file=sys.stderr)", "Log in first."),
        ("answer()", "neither a token nor"),
        ("answer(token=7)", "no ExecCredential"),
        ("answer(clientKeyData='s3cret')", "neither a token nor"),
        ("answer(clientCertificateData='junk', clientKeyData='s3cret')", "certificate that cannot be loaded"),
        ("answer(token='s3cret', expirationTimestamp='soon')", "no ExecCredential"),
        ("answer(token='s3cret\\nmore')", "cannot be sent"),
        ("answer(token='s3cret'); sys.exit('Not cached: s3cret')", "Not cached: (hidden)"),
        ('sys.exit(f\'{sys.argv[1:]} {os.environ["PASSWORD"]} {os.environ["PROFILE"]}\')', "(hidden) staging"),
        ("sys.exit('Rejected eyJhbGc.s3cret.c2ln')", "Rejected (hidden)"),
    ],
)
def test_a_plugin_that_gives_no_login_stops_the_run(api, plugin, body, says):
    env = [{"name": "PASSWORD", "value": "s3cret-a"}, {"name": "PROFILE", "value": "staging"}]
    user = plugin(body, args=["--client-secret", "s3cret-b", "--api-key=s3cret-c"], env=env)
    assert says in refusal(api, kubeconfig(api.url, user))


def test_a_plugin_that_hangs_is_ended_once_for_all_who_wait(api, plugin, tmp_path, monkeypatch):
    hang = "print('Open your browser.', file=sys.stderr, flush=True); time.sleep(60)"
    kube = connect(kubeconfig(api.url, plugin(f"if run == 1: answer(token='t')\nelse: {hang}")))
    monkeypatch.setattr(exec_plugin, "_TIMEOUT", 3)
    kube.access.login.discard(kube.access.login.credential())
    with ThreadPoolExecutor(4) as pool:
        errors = [str(job.exception(30)) for job in [pool.submit(request, kube) for _ in range(4)]]
    assert all("within 3 s" in error and "Open your browser." in error for error in errors)
    assert (api.seen, runs(tmp_path)) == ([], 2)


@pytest.mark.parametrize("seconds", [None, 120, -120], ids=["for good", "two minutes", "our clock is ahead"])
def test_a_plugin_runs_once_for_all_threads(api, plugin, tmp_path, seconds):
    kube = connect(kubeconfig(api.url, plugin(f"answer({seconds}, token=f't{{run}}')")))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda send: send(kube), [request, websocket] * 4))
    assert (tokens(api), runs(tmp_path)) == (["t1"] * 8, 1)


def test_an_expired_token_is_renewed_once_for_all_threads(api, plugin, tmp_path):
    kube = connect(kubeconfig(api.url, plugin("answer(2 if run == 1 else 120, token=f't{run}')")))
    time.sleep(2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(request, [kube] * 8))
    assert (tokens(api), runs(tmp_path)) == (["t2"] * 8, 2)


@both_ways
def test_a_refused_token_is_renewed_but_only_once(api, plugin, send):
    kube = connect(kubeconfig(api.url, plugin("answer(token=f't{run}')")))
    api.refused = {"Bearer t1"}
    send(kube)
    api.refused = {"Bearer t2", "Bearer t3"}
    with pytest.raises(Failure, match="401"):
        send(kube)
    assert tokens(api) == ["t1", "t2", "t2", "t3"]


def test_a_failed_renewal_sends_no_request(api, plugin):
    kube = connect(kubeconfig(api.url, plugin("answer(token='t') if run == 1 else sys.exit('Logged out.')")))
    api.refused = {"Bearer t"}
    with pytest.raises(Failure, match="Logged out"):
        request(kube)
    assert tokens(api) == ["t"]


def test_a_plugins_certificate_is_used_and_renewed(api, plugin):
    pairs = [new_pair(), new_pair()]
    statuses = [{"clientCertificateData": pair.certificate, "clientKeyData": pair.key} for pair in pairs]
    kube = connect(kubeconfig(api.url, plugin(f"answer(**{statuses}[run - 1])")))
    request(kube)
    api.refused = {pairs[0].certificate}
    request(kube)
    websocket(kube)
    assert [headers.certificate for headers in api.seen] == [pair.certificate for pair in pairs for _ in range(2)]


def test_a_plugin_is_found_beside_its_kubeconfig_and_told_of_the_cluster(api, plugin, tmp_path):
    user = plugin("answer(token=os.environ['KUBERNETES_EXEC_INFO'])", command="./login", provideClusterInfo=True)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    request(connect(saved(tmp_path, kubeconfig(api.url, user, extensions=extensions))))
    cluster = {"server": api.url, "certificate-authority-data": encoded(AUTHORITY.certificate)}
    spec = {"interactive": False, "cluster": cluster | {"config": {"audience": "a"}}}
    assert json.loads(tokens(api)[0]) == {"apiVersion": VERSION, "kind": "ExecCredential", "spec": spec}


def test_a_login_from_the_options_needs_none_from_the_kubeconfig(api, plugin):
    for config in (kubeconfig(api.url, plugin("sys.exit(1)")), kubeconfig(api.url, {}) | {"users": []}):
        request(connect(config, api_key="given"))
    assert tokens(api) == ["given"] * 2


@pytest.mark.parametrize(
    ("user", "says"),
    [
        ({"tokenFile": "missing"}, "missing"),
        ({"tokenFile": "empty"}, "is empty"),
        ({"token": "s3cret\nmore"}, "cannot be sent"),
        ({"auth-provider": {"name": "other"}}, "auth-provider"),
        ({"exec": {"apiVersion": VERSION}}, "command"),
        ({"exec": "s3cret"}, "well-formed"),
        ({"client-certificate": "missing", "client-key": "missing"}, "missing"),
        ({"token": "t", "as-groups": ["readers"]}, "needs a user"),
        ({"token": "t", "as": "a\nb"}, "cannot be sent"),
        ({"token": "t", "as": "a", "as-groups": "readers"}, "must be a list"),
    ],
)
def test_a_login_that_cannot_work_stops_the_run(api, tmp_path, user, says):
    (tmp_path / "empty").write_text("\n")
    assert says in refusal(api, saved(tmp_path, kubeconfig(api.url, user)))


def test_a_context_may_name_no_user_but_not_a_missing_one(api):
    config = kubeconfig(api.url, {}) | {"users": []}
    assert "no user 'me'" in refusal(api, config)
    del config["contexts"][0]["context"]["user"]
    request(connect(config))
    assert tokens(api) == [""]


def test_a_misindented_user_is_not_quoted(api, tmp_path):
    config = kubeconfig(api.url, None)
    config["users"][0]["token"] = "s3cret"
    assert "no user 'me'" in refusal(api, saved(tmp_path, config))


def test_a_token_file_is_read_afresh(api, tmp_path):
    (tmp_path / "token").write_text("old\n")
    kube = connect(saved(tmp_path, kubeconfig(api.url, {"tokenFile": "token"})))
    request(kube)
    (tmp_path / "token").write_text("new\n")
    request(kube)
    assert tokens(api) == ["old", "new"]


def test_a_password_a_provider_and_certificates_log_in(api, tmp_path):
    pair, id_token = new_pair(), "e30.e30.c2ln"
    (tmp_path / "me.crt").write_text(pair.certificate)
    for user in (
        {"username": "u", "password": "p€"},
        {"auth-provider": {"name": "oidc", "config": {"id-token": id_token}}},
        {"client-certificate": "me.crt", "client-key-data": encoded(pair.key)},
    ):
        request(connect(saved(tmp_path, kubeconfig(api.url, user))))
    assert tokens(api) == [f"Basic {encoded('u:p€')}", id_token, ""]
    assert [headers.certificate for headers in api.seen] == [None, None, pair.certificate]


def test_each_of_several_kubeconfigs_has_its_own_folder(api, tmp_path):
    config = kubeconfig(api.url, {"tokenFile": "token"})
    (other := tmp_path / "other").mkdir()
    (other / "token").write_text("t")
    request(connect(os.pathsep.join([saved(tmp_path, config | {"users": []}), saved(other, config)])))
    assert tokens(api) == ["t"]


@pytest.mark.parametrize(
    ("contexts", "token"),
    [(("a", "b"), "a"), (("b", "a"), "b"), (("a", ""), "a"), (("", "b"), "b"), ((None, "a"), "a")],
)
def test_the_first_kubeconfig_with_a_current_context_decides_as_with_kubectl(api, tmp_path, contexts, token):
    (tmp_path / "empty").touch()
    paths = [str(tmp_path / "empty"), str(tmp_path / "missing"), ""]
    for name, current in zip("ab", contexts, strict=True):
        config = kubeconfig(api.url, {"token": name}) | {"current-context": current}
        config["contexts"] = [{"name": name, "context": {"cluster": "api", "user": name}}]
        config["users"][0]["name"] = name
        (tmp_path / name).mkdir()
        paths.append(saved(tmp_path / name, config))
    request(connect(os.pathsep.join(paths)))
    assert tokens(api) == [token]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kubeconfig_that_windows_saved_is_read(api, tmp_path, encoding):
    (path := tmp_path / "config").write_text(
        yaml.safe_dump(kubeconfig(api.url, {"token": "t"})), encoding, newline="\r\n"
    )
    request(connect(str(path)))
    assert tokens(api) == ["t"]


def test_a_kubeconfig_that_is_not_yaml_is_refused_with_the_line_but_not_its_text(api, tmp_path):
    (path := tmp_path / "config").write_text("users:\n- name: me\n\ttoken: s3cret\n")
    assert f"{path} is not well-formed YAML at line 3" in refusal(api, str(path))
    assert "no current-context" in refusal(api, kubeconfig(api.url, {}) | {"current-context": ""})


@pytest.mark.parametrize("persist", [True, False])
def test_a_providers_renewed_token_is_saved_on_request_in_the_file_that_it_came_from(api, tmp_path, persist):
    provider = {"name": "gcp", "config": {"cmd-path": "echo", "access-token": "old", "expiry": "2000-01-01T00:00:00Z"}}
    answer = {"credential": {"access_token": "new", "token_expiry": "2999-01-01T00:00:00Z"}}
    provider["config"]["cmd-args"] = json.dumps(answer)
    config = kubeconfig(api.url, {"auth-provider": provider})
    (other := tmp_path / "other").mkdir()
    paths = [saved(tmp_path, config | {"users": []}), saved(other, config)]
    request(connect(os.pathsep.join(paths), persist_config=persist))
    provider["config"] |= {"access-token": "new", "expiry": "2999-01-01T00:00:00Z"} if persist else {}
    assert tokens(api) == ["new"]
    assert yaml.safe_load((tmp_path / "config").read_text())["users"] == []
    assert yaml.safe_load((other / "config").read_text()) == config


def test_urllib3_1_is_refused_with_the_way_out(api, monkeypatch):
    monkeypatch.delattr(urllib3, "HTTPHeaderDict")
    assert "pip install 'urllib3>=2" in refusal(api, kubeconfig(api.url, {}))


@both_ways
def test_the_servers_certificate_is_verified_against_the_name_given(api, send):
    send(connect(kubeconfig(f"https://127.0.0.1:{api.port}", {}, **{"tls-server-name": "localhost"})))
    with pytest.raises(Failure, match="mismatch"):
        send(connect(kubeconfig(api.url, {}, **{"tls-server-name": "other.test"})))
    assert len(api.seen) == 1


@both_ways
@pytest.mark.parametrize(
    ("options", "user", "groups"),
    [
        ({}, "Łucja", ["a", "b"]),
        ({"api_key": "given"}, "Łucja", ["a", "b"]),
        ({"impersonate_user": "bob"}, "bob", ["a", "b"]),
        ({"impersonate_groups": ["c"]}, "Łucja", ["c"]),
    ],
)
def test_a_kubeconfigs_impersonation_is_honoured_unless_an_option_replaces_it(api, send, options, user, groups):
    entry = {"token": "t", "as": "Łucja", "as-groups": ["a", "b"], "as-uid": "7"}
    entry["as-user-extra"] = {"example.test/scope": ["x", "y"]}
    send(connect(kubeconfig(api.url, entry), **options))
    sent = [(name, value.encode("latin-1").decode()) for name, value in api.seen[0].items() if "Impersonate" in name]
    assert sent == [
        ("Impersonate-User", user),
        ("Impersonate-Uid", "7"),
        *(("Impersonate-Group", group) for group in groups),
        *(("Impersonate-Extra-example.test%2Fscope", value) for value in "xy"),
    ]


def test_the_gate_is_asked_after_a_renewal_however_slow(api, plugin, tmp_path):
    def check():
        raise Transient(f"the plugin has run {runs(tmp_path)} times")

    kube = connect(kubeconfig(api.url, plugin("answer(token='t')")))
    kube.access.login.discard(kube.access.login.credential())
    with gate.opened(check), pytest.raises(Transient, match="2 times"):
        kube.call("DELETE", kube.url("Pod", "db-0"))
    assert tokens(api) == []


def test_a_commands_warnings_are_no_part_of_its_output(api):
    assert read_in(connect(kubeconfig(api.url, {"token": "t"})), "db-0", "mongod", ["pwd"]) == "/data/db"

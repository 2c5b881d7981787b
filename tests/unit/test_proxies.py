"""Which proxy leads to the API server, and that requests and WebSockets take the same one."""

import os
import sys

import pytest

from plugins.module_utils._base.errors import Failure
from unit.loopback import HttpProxy, SocksProxy, api_server, connect, kubeconfig, request, serving, websocket

A, B = "http://127.0.0.1:1", "http://127.0.0.1:2"
both_ways = pytest.mark.parametrize("send", [request, websocket])


@pytest.fixture(autouse=True)
def no_proxy_of_this_host(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("K8S_AUTH_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path) as server:
        yield server


def chosen(server="https://api.example.test", url=None, **options):
    proxy = connect(kubeconfig(server, {}, **({"proxy-url": url} if url else {})), **options).access.proxy
    return proxy and f"{proxy.scheme}://{proxy.host}:{proxy.port}"


@pytest.mark.parametrize(
    ("environment", "given", "expected"),
    [
        ({"HTTPS_PROXY": A, "https_proxy": B}, {}, A),
        ({"https_proxy": "127.0.0.1:1"}, {}, A),
        ({"HTTP_PROXY": A, "ALL_PROXY": A}, {}, None),
        ({"HTTP_PROXY": A, "HTTPS_PROXY": B}, {"server": "http://api.example.test"}, A),
        ({"HTTPS_PROXY": A}, {"server": "https://127.0.0.2:6443"}, None),
        ({"HTTPS_PROXY": A}, {"server": "https://[::1]:6443"}, None),
        ({"HTTPS_PROXY": A}, {"no_proxy": "example.test"}, None),
        ({"HTTPS_PROXY": A, "NO_PROXY": "*"}, {"url": B}, B),
        ({}, {"url": B, "no_proxy": "example.test"}, None),
        ({}, {"url": B, "proxy": A}, A),
        ({"no_proxy": "example.test"}, {"proxy": A}, None),
        ({}, {"url": "socks5://127.0.0.1"}, "socks5://127.0.0.1:1080"),
    ],
)
def test_an_option_comes_before_the_kubeconfig_and_that_before_the_environment(
    monkeypatch, environment, given, expected
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert chosen(**given) == expected


@pytest.mark.parametrize(
    ("host", "exempt", "not_exempt"),
    [
        ("api.example.test", "other.test, EXAMPLE.test", "ample.test,,"),
        ("api.example.test", ".example.test", ".api.example.test"),
        ("api.example.test", "*.example.test", "*.other.test"),
        ("api.example.test", "api.example.test:443", "api.example.test:6443"),
        ("192.0.2.7:6443", "192.0.2.1/24", "192.0.3.0/24,2.7"),
        ("192.0.2.7:6443", "192.0.2.7:6443", "192.0.2.7:443"),
        ("[2001:db8::7]", "2001:db8::/32", "192.0.2.0/24"),
        ("[2001:db8::7]", "[2001:db8:0::7]:443", "2001:db8::8"),
        ("[2001:db8::7]", "*", "junk/99,[,:"),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(monkeypatch, host, exempt, not_exempt):
    monkeypatch.setenv("HTTPS_PROXY", A)
    for entries, expected in ((exempt, None), (not_exempt, A)):
        monkeypatch.setenv("NO_PROXY", entries)
        assert chosen(f"https://{host}") == expected


@both_ways
def test_the_environments_proxy_is_not_for_a_loopback_server(api, monkeypatch, send):
    with serving(HttpProxy) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.port}")
        send(connect(kubeconfig(api.url, {})))
    assert (len(api.seen), proxy.seen) == (1, [])


@both_ways
@pytest.mark.parametrize(("scheme", "handler"), [("http", HttpProxy), ("socks5", SocksProxy)])
@pytest.mark.parametrize(("written", "login"), [("", ""), ("me:p%40ss@", "me:p@ss")])
def test_a_kubeconfigs_proxy_is_always_used_and_resolves_the_name(
    api, monkeypatch, send, scheme, handler, written, login
):
    monkeypatch.setenv("NO_PROXY", "localhost")
    with serving(handler) as proxy:
        send(connect(kubeconfig(api.url, {}, **{"proxy-url": f"{scheme}://{written}127.0.0.1:{proxy.port}"})))
    assert (len(api.seen), proxy.seen) == (1, [("localhost", login)])


@both_ways
def test_the_login_in_proxy_headers_reaches_the_proxy(api, send):
    with serving(HttpProxy) as proxy:
        url = f"http://other:login@127.0.0.1:{proxy.port}"
        send(connect(kubeconfig(api.url, {}), proxy=url, proxy_headers={"proxy_basic_auth": "me:pass"}))
    assert proxy.seen == [("localhost", "me:pass")]


@both_ways
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_is_named_and_not_passed_by(api, send, scheme):
    with serving(HttpProxy) as gone:
        url = f"{scheme}://me:s3cret@127.0.0.1:{gone.port}"
    with pytest.raises(Failure, match=f"through the proxy 127.0.0.1:{gone.port}") as caught:
        send(connect(kubeconfig(api.url, {}), proxy=url))
    assert api.seen == [] and "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["ftp://me:s3cret@127.0.0.1", "http://me:s3cret/@127.0.0.1", "http://me:1/s3cret@127.0.0.1", "http://"]
)
def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(url):
    with pytest.raises(Failure, match=r"proxy-url.*socks5") as caught:
        chosen(url=url)
    assert "s3cret" not in str(caught.value)


def test_a_socks_proxy_without_its_library_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "socks", None)
    with pytest.raises(Failure, match="needs the Python library PySocks"):
        chosen(url="socks5://127.0.0.1")


def test_a_websocket_is_not_sent_in_the_clear_to_a_proxy_that_speaks_tls(api):
    with serving(HttpProxy) as proxy, pytest.raises(Failure, match="cannot carry"):
        websocket(connect(kubeconfig(api.url, {}), proxy=f"https://127.0.0.1:{proxy.port}"))
    assert proxy.seen == []

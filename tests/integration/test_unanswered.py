"""Work that each server must do for itself, while a healthy one is out of the run's reach."""

from contextlib import contextmanager
from itertools import count

import pytest

from integration.api_proxy import proxied
from integration.harness import lab_only
from integration.rotations import served

pytestmark = lab_only
POD, PARAMETER = "db-rs0-0", "cursorTimeoutMillis"


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site()
    site.run()
    return site


@contextmanager
def out_of_reach(site, is_over):
    """`is_over` is asked about every request, until it says so."""
    over, dropped = [], []

    def judge(method, path):
        if over or is_over(method, path):
            over.append(path)
        elif f"/pods/{POD}/portforward" in path:
            dropped.append(path)
            return 0, False
        return None, True

    with proxied(site.folder, judge) as (_proxy, env), pytest.MonkeyPatch.context() as patch:
        patch.setattr(site, "env", site.env | env)
        yield
    assert dropped


def parameters(site):
    return [site.mongo(pod, {"getParameter": 1, PARAMETER: 1})[PARAMETER] for pod in sorted(site.uids())]


def test_a_rotation_ends_only_once_that_server_too_has_the_certificate(site):
    before = served(site)
    with out_of_reach(site, lambda _method, path: "/exec" in path):
        site.run(playbook="rotate", rotate="certificates")
    assert served(site) == {site.secret("db-ssl")["tls.crt"]} != before


def missing(site, questions):
    asked = count()
    return out_of_reach(site, lambda _method, path: f"{POD}/portforward" in path and next(asked) == questions)


def test_a_plan_asks_again_before_it_finds_nothing_to_do(site):
    site.rs0["configuration"] = {"setParameter": {PARAMETER: 4000}}
    site.run()
    site.mongo(POD, {"setParameter": 1, PARAMETER: 1000})
    with missing(site, 3):
        assert "not checked" not in site.run().output
    assert parameters(site) == [4000] * 3


def test_so_does_the_module_and_what_it_cannot_reach_is_left_for_the_next_deploy(site):
    site.rs0["configuration"] = {"setParameter": {PARAMETER: 5000}}
    with missing(site, 3):
        assert "warnings" not in site.module("settings", {})
    assert parameters(site) == [5000] * 3

    del site.rs0["configuration"]
    with out_of_reach(site, lambda _method, _path: False):
        (warning,) = site.module("settings", {})["warnings"]
    assert warning.startswith(f"{POD} did not answer, so its certificate and settings were not checked.")
    assert parameters(site) == [5000, 600000, 600000]
    uids = site.uids()
    site.run()
    assert parameters(site) == [600000] * 3 and site.replaced_since(uids) == set()

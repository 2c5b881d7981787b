"""The TLS options, and moving a running cluster to another mode or Secret."""

from itertools import permutations

import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.accounts.plan.rotation import plan_settling
from plugins.module_utils._model.kubernetes.secrets import secret_value
from plugins.module_utils._model.record import plan_record
from plugins.module_utils._model.spec import TLS_MODES
from unit.namespace import cluster, deployed, plan, running, start


def recorded(namespace, **tls):
    return as_recorded(namespace, cluster(tls=tls))


@pytest.mark.parametrize(("duration", "seconds"), [("60s", 60), ("1h30m", 5400), ("90d", 7776000), ("10y", 315360000)])
def test_a_duration_adds_up_its_components(duration, seconds):
    assert cluster(tls={"duration": duration}).tls.seconds == seconds


def test_names_are_spelt_as_a_certificate_holds_them():
    names = cluster(tls={"extra_names": "DB.Example, *.db.example, 2001:DB8:0::1"}).tls.extra_names
    assert names == ("db.example", "*.db.example", "2001:db8::1")


@pytest.mark.parametrize(
    ("tls", "says"),
    [
        *(({"duration": bad}, "duration: .* not a duration") for bad in (90, "1.5h", "-1d", "d", "1w")),
        *(({"duration": bad}, "duration: .* not between") for bad in ("59s", "10y1s")),
        *(({"extra_names": [bad]}, "extra_names.* not valid") for bad in ("*", "a.*.b", "a_b", "é", "a:27017")),
        ({"secret_name": "own", "duration": "90d"}, "duration: whoever issues"),
        ({"mode": "disabled", "issuer_ref": {"name": "ca"}}, "no effect"),
        ({"trust_delay": -1}, "trust_delay: "),
    ],
)
def test_a_bad_option_is_named(tls, says):
    with pytest.raises(InputError, match=f"^mongodb_tls.*{says}"):
        cluster(tls=tls)


@pytest.mark.parametrize(("before", "after"), list(permutations(range(4), 2)))
def test_the_mode_moves_one_step_at_a_time(before, after):
    namespace = deployed(tls={"mode": TLS_MODES[before]})
    if abs(after - before) == 1:
        assert set(recorded(namespace, mode=TLS_MODES[after]).existing.former_tls_modes) == {TLS_MODES[before]}
    else:
        with pytest.raises(InputError, match=f"Deploy with {TLS_MODES[before + (1 if after > before else -1)]} first"):
            recorded(namespace, mode=TLS_MODES[after])


def test_an_unfinished_move_can_be_finished_or_undone_and_no_more():
    namespace = deployed(tls={"mode": "allowTLS"})
    namespace.carry_out(plan_record(namespace, recorded(namespace, mode="preferTLS")))
    assert set(recorded(namespace, mode="preferTLS").existing.former_tls_modes) == {"allowTLS"}
    assert set(recorded(namespace, mode="allowTLS").existing.former_tls_modes) == {"preferTLS"}
    for mode in ("disabled", "requireTLS"):
        with pytest.raises(InputError, match="the move to preferTLS is unfinished"):
            recorded(namespace, mode=mode)


def test_a_mode_is_recorded_and_clients_get_tls_only_once_every_pod_runs_it():
    namespace = running(tls={"mode": "disabled"})

    def write(spec):
        """What comes before the rollout."""
        stages = plan(namespace, spec).stages
        namespace.carry_out(stages["credentials"] + stages["replsets_statefulsets"])
        return secret_value(namespace.get("Secret", "db-admin-connection"), "connectionStringStandard")

    spec = recorded(namespace, mode="allowTLS")
    assert write(spec).endswith("tls=false")
    for name in namespace.names("Pod"):
        assert plan_settling(namespace, spec) == []
        start(namespace, name)
    namespace.carry_out(plan_settling(namespace, spec))
    assert write(recorded(namespace, mode="allowTLS")).endswith("tls=true")
    assert set(recorded(namespace, mode="preferTLS").existing.former_tls_modes) == {"allowTLS"}


def test_pods_keep_their_secret_when_the_certificate_becomes_the_users():
    spec = recorded(deployed(), secret_name="own")
    assert (spec.existing.former_tls_secret, spec.tls_secret) == ("", "db-ssl")


def test_pods_that_mount_the_users_secret_move_to_a_copy_once_another_is_named():
    namespace = deployed().patch("ConfigMap", "db-mongodb-record", {"data": {"tls-secret": "own"}})
    assert recorded(namespace, secret_name="own").tls_secret == "own"
    spec = recorded(namespace, secret_name="next")
    assert (spec.existing.former_tls_secret, spec.tls_secret) == ("own", "db-mongodb-tls")

"""Renewing certificates and replacing their CA under running servers and clients."""

import copy
import hashlib
import random
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import takewhile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import ExtendedKeyUsageOID

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._cluster.plan.identity import as_recorded
from plugins.module_utils._features.accounts.plan.credentials import (
    Asked,
    AwaitIssue,
    ca_secret,
    plan_credentials,
)
from plugins.module_utils._features.accounts.plan.passwords import plan_passwords
from plugins.module_utils._features.tls.manifests.certificates import (
    KeyPair,
    certificate_request,
    fingerprints,
    is_signed,
    new_ca,
    new_server_pair,
    validity,
)
from plugins.module_utils._features.tls.plan.certificates import (
    AwaitServers,
    Delay,
    Material,
    Reload,
    plan_certificates,
    until_servers,
)
from plugins.module_utils._features.tls.plan.issuing import duration_warnings, issuing_advice, unissued
from plugins.module_utils._model.kubernetes.objects import ensure
from plugins.module_utils._model.kubernetes.secrets import secret, secret_value
from plugins.module_utils._model.reports import Report
from unit.namespace import NOW, Namespace, answering, cluster, plan, resource, running, texts

DAY, SECOND = timedelta(days=1), timedelta(seconds=1)
OWN = {"secret_name": "own"}
ISSUER = OWN | {"issuer_ref": {"name": "ca"}}
AUTHORITY = new_ca(cluster(), NOW)
SERVER = new_server_pair(cluster(), AUTHORITY, NOW)
accepts = cache(is_signed)


def own(pair, ca):
    return secret(cluster(), "own", Material(pair, ca.certificate).values)


class Site:
    """Three servers, which hold what their Secret did when they last loaded it, and clients, which follow theirs."""

    def __init__(self, **tls):
        self.namespace, self.now = running(tls=tls), NOW
        self.want(**tls)
        self.namespace.carry_out(plan_passwords(self.namespace, self.spec, NOW))
        self.servers = dict.fromkeys(self.namespace.names("Pod"), self.mounted)

    def want(self, **tls):
        self.spec = as_recorded(self.namespace, cluster(tls=tls, users=[{"name": "app"}]))

    @property
    def mounted(self):
        return Material.of(self.namespace.get("Secret", "db-ssl"))

    @property
    def trusts(self):
        names = map(self.spec.connection_secret, ("admin", "monitor", "app"))
        clients = {secret_value(self.namespace.get("Secret", name), "ca.crt") for name in names}
        return clients | {held.trust for held in self.servers.values()}

    def new_ca(self):
        ca = new_ca(self.spec, self.now)
        self.namespace.add(ca_secret(self.spec, ca))
        return ca

    def plan(self, silent=(), asked=None):
        reports = {pod: Report(certificate=held.pair.certificate) for pod, held in self.servers.items()}
        return plan_credentials(self.namespace, self.spec, self.now, reports | dict.fromkeys(silent, Report()), asked)

    def load(self, pod):
        self.servers[pod] = self.mounted
        self.check(f"{pod} loads")

    def check(self, moment):
        for shown in {held.pair.certificate for held in self.servers.values()}:
            assert all(accepts(shown, trust) for trust in self.trusts), moment

    def take(self, step, reached=None):
        self.namespace.carry_out([step])
        self.check(step.text)
        if isinstance(step, Reload):
            pair, trust = self.mounted.pair, self.mounted.trust
            assert step.checksum == hashlib.sha256((pair.certificate + trust).encode()).hexdigest()
            assert [step.fingerprint] == fingerprints(pair.certificate)
            for pod in list(step.pods or self.servers)[:reached]:
                self.load(pod)

    def deploy(self):
        for step in self.plan():
            self.take(step)
        assert self.plan() == []


def run_and_kill(site, rng):
    steps = until_servers(site.plan(silent=rng.sample(sorted(site.servers), rng.choice((0, 0, 0, 1)))))
    taken = steps[: rng.randint(1, len(steps) + 1)]
    for step in taken:
        site.take(step, reached=rng.randint(0, 3) if step is taken[-1] else None)
        if rng.random() < 0.3:  # It restarts by itself.
            site.load(rng.choice(sorted(site.servers)))


@pytest.mark.parametrize("seed", range(8))
def test_nobody_is_shown_a_certificate_that_it_does_not_trust_wherever_runs_are_killed(seed):
    rng, site = random.Random(seed), Site()
    for _change in range(3):  # The next may come before the last is through.
        ca = site.new_ca()
        for _run in range(2):
            run_and_kill(site, rng)
    site.deploy()
    assert site.trusts == {ca.certificate}


@pytest.mark.parametrize("killed_again", [False, True])
def test_a_change_of_ca_can_be_undone_after_any_step(killed_again):
    begun = Site()
    first = begun.namespace.get("Secret", "db-ca-cert")
    begun.new_ca()
    for step in begun.plan():
        begun.take(step)
        site = copy.copy(begun)
        site.namespace, site.servers = begun.namespace.fork().add(first), dict(begun.servers)
        if killed_again:
            for undone in takewhile(lambda step: not isinstance(step, Reload), site.plan()):
                site.take(undone)
        site.deploy()
        assert site.trusts == {Material.of(first).trust}, step.text


@pytest.mark.parametrize("killed_after", range(1, 7))
def test_a_new_ca_after_an_expiry_locks_no_client_out_wherever_the_run_is_killed(killed_after):
    site = Site()
    site.now = validity(site.mounted.pair.certificate)[1] + DAY
    site.new_ca()
    site.namespace.carry_out(list(takewhile(lambda step: not isinstance(step, Reload), site.plan()))[:killed_after])
    for step in site.plan():
        if isinstance(step, Reload):
            trusted = secret_value(site.namespace.get("Secret", "db-admin-connection"), "ca.crt")
            assert accepts(site.mounted.pair.certificate, trusted), step.text
        site.namespace.carry_out([step])


def test_the_ca_stays_while_a_server_does_not_answer():
    site = Site()
    site.new_ca()
    steps = site.plan(silent=["db-rs0-1"])
    assert [step.pods for step in steps if isinstance(step, AwaitServers)] == [("db-rs0-1",)]
    assert "db-ssl" not in str(texts(until_servers(steps)))


def test_clients_get_their_time_between_the_new_ca_and_the_new_certificate():
    site = Site(trust_delay=30)
    site.new_ca()
    steps = site.plan()
    (at,) = (index for index, step in enumerate(steps) if isinstance(step, Delay))
    assert texts(steps[at - 1 : at + 2]) == [
        "give Secret db-admin-connection 2 CAs to trust",
        "give clients 30 s to take up the new CA",
        "write the new certificate to Secret db-ssl",
    ]


@pytest.mark.parametrize("age", [60 * DAY, 91 * DAY])
def test_a_certificate_is_renewed_once_from_two_thirds_of_its_life(age):
    site = Site(duration="90d")
    trusts, site.now = site.trusts, NOW + 60 * DAY - SECOND
    assert site.plan() == []
    site.now = NOW + age
    site.deploy()
    assert {validity(held.pair.certificate)[1] for held in site.servers.values()} == {site.now + 90 * DAY}
    assert site.trusts == trusts


def test_a_certificate_is_renewed_on_request_and_for_another_duration():
    site = Site()
    renewal = [
        "update Secret db-ssl: data.tls.crt, data.tls.key",
        f"load the new certificate in {', '.join(site.servers)}",
    ]
    assert texts(site.plan(asked=Asked(certificate=True))) == renewal
    site.want(duration="90d")
    assert texts(site.plan()) == renewal


def test_only_the_servers_that_a_killed_renewal_missed_load_it():
    site = Site()
    for step in site.plan(asked=Asked(certificate=True)):
        site.take(step, reached=2)
    assert texts(site.plan()) == ["load the new certificate in db-rs0-2"]


@pytest.mark.parametrize("silent", [["db-rs0-0"], ["db-rs0-0", "db-rs0-1", "db-rs0-2"]])
def test_a_rotation_leaves_out_no_server_that_gave_no_answer(silent):
    site = Site()
    for step in site.plan(silent, Asked(certificate=True)):
        site.take(step)
    assert list(site.servers.values()) == [site.mounted] * 3 and site.plan() == []


def test_a_deploy_does_not_wait_for_a_server_that_its_rollout_may_mend():
    site = Site()
    site.want(duration="90d")
    assert site.plan(["db-rs0-0"])[-1].pods == ("db-rs0-1", "db-rs0-2")


def altered(pair, extension=None, end=None):
    """The same certificate from AUTHORITY, but for one extension or its end."""
    old = x509.load_pem_x509_certificate(pair.certificate.encode())
    dates = NOW - 9 * DAY, end or old.not_valid_after_utc
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), 1, *dates)
    for held in old.extensions:
        builder = builder.add_extension(extension if type(extension) is type(held.value) else held.value, held.critical)
    signed = builder.sign(serialization.load_pem_private_key(AUTHORITY.key.encode(), None), hashes.SHA256())
    return KeyPair(signed.public_bytes(serialization.Encoding.PEM).decode(), pair.key)


def names(*texts):
    return x509.SubjectAlternativeName(map(x509.DNSName, texts))


@pytest.mark.parametrize(
    ("pair", "ca", "says"),
    [
        (altered(SERVER, names("db-rs0-0.db-rs0.mongodb.svc.cluster.local")), AUTHORITY, "lacks the name db-rs0-1"),
        (altered(SERVER, names("*.mongodb.svc.cluster.local")), AUTHORITY, "lacks the name db-rs0-0"),
        (altered(SERVER, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])), AUTHORITY, "server and client"),
        (altered(SERVER, end=NOW - SECOND), AUTHORITY, "valid from"),
        (new_server_pair(cluster(), AUTHORITY, NOW + DAY), AUTHORITY, "valid from"),
        (SERVER, altered(AUTHORITY, end=NOW - SECOND), "a CA that signed it has expired"),
    ],
    ids=["one name", "shallow wildcard", "server only", "expired", "not yet valid", "expired CA"],
)
def test_a_users_certificate_that_members_could_not_use_is_refused(pair, ca, says):
    with pytest.raises(InputError, match=f"^mongodb_tls.secret_name: .*{says}"):
        plan_credentials(Namespace(own(pair, ca)), cluster(tls=OWN), NOW)


def test_pods_get_a_certificate_from_cert_manager_only_once_it_is_issued():
    spec, namespace = cluster(tls={"issuer_ref": {"name": "ca"}, "extra_names": "10.0.0.1"} | OWN), Namespace()
    steps = plan_credentials(namespace, spec, NOW)
    request = namespace.carry_out(steps).get("Certificate", "db-mongodb")["spec"]
    assert (request["secretName"], request["ipAddresses"]) == ("own", ["10.0.0.1"])
    assert isinstance(steps[-1], AwaitIssue) and namespace.get("Secret", spec.tls_secret) is None
    namespace.carry_out(plan_credentials(judged(namespace.add(own(SERVER, AUTHORITY))), spec, NOW))
    assert Material.of(namespace.get("Secret", spec.tls_secret)) == Material(SERVER, AUTHORITY.certificate)


def judged(namespace, *more, status="True", generation=1):
    """As cert-manager leaves the Certificate once it has seen the first generation."""
    ready = {"type": "Ready", "status": status, "observedGeneration": 1, "message": "It does not match."}
    changes = {"metadata": {"generation": generation}, "status": {"conditions": [ready, *more], "revision": 4}}
    return namespace.patch("Certificate", "db-mongodb", changes)


def issued():
    namespace = Namespace(own(SERVER, AUTHORITY))
    for _before_and_after_the_wait in range(2):
        judged(namespace.carry_out(plan_credentials(namespace, cluster(tls=ISSUER), NOW)))
    assert plan_credentials(namespace, cluster(tls=ISSUER), NOW) == []
    return namespace


@pytest.mark.parametrize("change", [{"extra_names": "db.example"}, {"duration": "2d"}, {"issuer_ref": {"name": "new"}}])
def test_a_changed_certificate_is_awaited_though_the_old_one_is_usable(change):
    namespace, spec = issued(), cluster(tls=ISSUER | change)
    update, wait = plan_credentials(namespace, spec, NOW)
    assert isinstance(wait, AwaitIssue)
    assert "has not looked at" in unissued(judged(namespace.carry_out([update]), generation=2), spec, NOW)
    assert "not ready: It does not match" in unissued(judged(namespace, status="False"), spec, NOW)
    assert plan_credentials(namespace, spec, NOW) == [wait]
    assert plan_credentials(judged(namespace), spec, NOW) == []


@pytest.mark.parametrize(("group", "duration"), [({}, "2160h0m0s"), ({"group": "certmanager.step.sm"}, None)])
def test_the_default_duration_is_spelled_out_for_cert_managers_own_issuers(group, duration):
    namespace = Namespace()
    namespace.carry_out(plan_credentials(namespace, cluster(tls={"issuer_ref": {"name": "ca"} | group}), NOW))
    assert namespace.get("Certificate", "db-mongodb")["spec"].get("duration") == duration


def test_a_certificate_with_no_duration_is_left_so_and_its_first_one_is_said_to_wait_for_a_renewal():
    namespace, spec, short = issued(), cluster(tls=ISSUER), cluster(tls=ISSUER | {"duration": "2d"})
    assert duration_warnings(namespace, short, NOW) == []  # cert-manager is about to reissue.
    del namespace.items["Certificate", "db-mongodb"]
    judged(namespace.carry_out(ensure(namespace, "db", certificate_request(spec))))
    assert plan_credentials(namespace, spec, NOW) == duration_warnings(namespace, spec, NOW) == []
    (warning,) = duration_warnings(namespace, short, NOW)
    assert "cmctl renew db-mongodb -n mongodb" in warning
    judged(namespace.carry_out(plan_credentials(namespace, short, NOW)))
    assert duration_warnings(namespace, short, NOW) == [warning]
    namespace.add(own(new_server_pair(short, AUTHORITY, NOW), AUTHORITY))
    assert duration_warnings(namespace, short, NOW) == []


def test_a_failed_attempt_and_an_unusable_secret_are_told():
    spec, failed = cluster(tls=ISSUER), {"type": "Issuing", "status": "False", "message": "The request was denied."}
    assert unissued(judged(issued(), failed, status="False"), spec, NOW).endswith("The request was denied")
    assert unissued(issued().patch("Secret", "own", {"data": {"ca.crt": None}}), spec, NOW).endswith(
        "no key ca.crt. Its keys: tls.crt, tls.key"
    )


def test_the_advice_quotes_the_pending_request_only_if_it_may_be_read():
    class Unprivileged(Namespace):
        def may_read(self, kind, name):
            return kind != "CertificateRequest"

    status = {"conditions": [{"type": "Ready", "status": "False", "message": "No such issuer"}]}
    namespace, spec = issued().add(resource("CertificateRequest", "db-mongodb-5", status=status)), cluster(tls=ISSUER)
    assert "db-mongodb-5 says: No such issuer." in issuing_advice(namespace, spec)
    advice = issuing_advice(Unprivileged(*namespace.items.values()), spec)
    assert "may not get it" in advice and "Issuer ca exists in namespace mongodb" in advice


def test_cert_manager_issues_for_an_hour_at_least():
    assert plan_credentials(Namespace(), cluster(tls=ISSUER | {"duration": "1h"}), NOW)
    with pytest.raises(InputError, match=r"^mongodb_tls.duration: .* less than 1h"):
        plan_credentials(Namespace(), cluster(tls=ISSUER | {"duration": "59m59s"}), NOW)


def test_an_issuer_needs_cert_manager():
    class Bare(Namespace):
        def serves(self, kind):
            return kind != "Certificate"

    with pytest.raises(InputError, match=r"^mongodb_tls.issuer_ref: .* no cert-manager"):
        plan_credentials(Bare(), cluster(tls={"issuer_ref": {"name": "ca"}}), NOW)


@pytest.mark.parametrize("written", [True, False])
def test_without_the_right_to_exec_a_renewed_certificate_is_a_warning(written):
    class WithoutExec(Namespace):
        def may_exec(self):
            return False

    site = Site(duration="90d")
    reports = answering(site.spec.home, list(site.servers), "db-rs0-0")
    reports = {pod: replace(report, certificate=site.mounted.pair.certificate) for pod, report in reports.items()}
    namespace, spec = WithoutExec(*site.namespace.items.values()), cluster(tls={"duration": "30d"})
    assert Reload in map(type, plan(site.namespace, spec, {"rs0": reports}).steps)
    if written:
        namespace.carry_out(plan(namespace, spec, {"rs0": reports}).steps)
    made = plan(namespace, spec, {"rs0": reports})
    assert Reload not in map(type, made.steps)
    assert "A new certificate waits for db-rs0-0, db-rs0-1, db-rs0-2." in " ".join(made.warnings)


def test_a_secret_that_pods_mount_itself_may_renew_its_ca_with_the_same_key_only():
    namespace = Namespace(own(SERVER, AUTHORITY))
    namespace.add(secret(cluster(), "db-admin-connection", {"ca.crt": AUTHORITY.certificate}))
    spec = cluster(tls=OWN)
    spec = spec.having(tls_secret="own")
    servers = {"db-rs0-0": fingerprints(SERVER.certificate)[0]}

    def steps(ca):
        pair = new_server_pair(spec, ca, NOW)
        goal = Material(pair, ca.certificate)
        return plan_certificates(namespace.add(own(pair, ca)), spec, goal, servers, NOW)

    assert Reload in map(type, steps(altered(AUTHORITY, end=NOW + 999 * DAY)))
    with pytest.raises(InputError, match="another CA in one step"):
        steps(new_ca(spec, NOW))


@pytest.mark.parametrize("issuer", [False, True], ids=["a Secret", "cert-manager"])
def test_a_new_shard_and_a_new_ca_in_one_deploy_are_refused_by_the_plan(issuer):
    two = {"replsets": [{"name": "rs0"}, {"name": "rs1"}]}
    namespace, spec = running(mongos={}), cluster(**two)
    other = new_ca(spec, NOW)
    namespace.add(secret(spec, "own", Material(new_server_pair(spec, other, NOW), other.certificate).values))
    tls = {"issuer_ref": {"name": "other"}} if issuer else {"secret_name": "own"}
    assert plan(namespace, as_recorded(namespace, cluster(mongos={}, tls=tls))).steps
    with pytest.raises(InputError, match="Deploy the new CA first, and the new members afterwards"):
        plan(namespace, as_recorded(namespace, cluster(**two, tls=tls)))

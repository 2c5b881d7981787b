"""Types inside Kubernetes values, one key in two spellings, and the bounds of input."""

import pytest
import yaml

from plugins.module_utils._base import bounds
from plugins.module_utils._base.errors import InputError
from plugins.plugin_utils._inventory import Inventory
from unit.namespace import Namespace, cluster, plan, replset, storage_class, texts

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12))


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def shards(count):
    return {"replsets": [{"name": f"rs{number}"} for number in range(count)]}


@pytest.mark.parametrize(
    ("option", "typed", "clean"),
    [
        ("pod_security_context", "{runAsUser: '1000', fsGroup: null}", "{runAsUser: 1000, fsGroup: null}"),
        ("pod_security_context", "{supplementalGroups: ['0', ' 5']}", "{supplementalGroups: [0, 5]}"),
        ("container_security_context", "{readOnlyRootFilesystem: 'False'}", "{readOnlyRootFilesystem: false}"),
        ("tolerations", "[{value: 1, tolerationSeconds: '30'}]", "[{value: '1', tolerationSeconds: 30}]"),
        ("affinity", "{a: [{weight: '5', values: [1, true]}]}", "{a: [{weight: 5, values: ['1', 'true']}]}"),
        ("affinity", "{matchLabels: {port: 80, tty: 'no'}}", "{matchLabels: {port: '80', tty: 'no'}}"),
        ("sidecars", "[{name: a, args: [60], x: {port: '80'}}]", "[{name: a, args: ['60'], x: {port: 80}}]"),
        ("sidecars", "[{name: a, x: {port: http}}]", "[{name: a, x: {port: http}}]"),
        ("sidecars", "[{name: a, exitCodes: {values: [1, '2']}}]", "[{name: a, exitCodes: {values: [1, 2]}}]"),
        ("volumes", "[{name: a, x: {defaultMode: '0644'}}]", "[{name: a, x: {defaultMode: '0644'}}]"),
        ("env_from", "[{secretRef: {name: 7, optional: 'yes'}}]", "[{secretRef: {name: '7', optional: true}}]"),
    ],
)
def test_a_field_of_a_pod_gets_the_type_that_kubernetes_wants(option, typed, clean):
    (component,) = cluster(**replset(**{option: yaml.safe_load(typed)})).components
    assert component.groups[0].pod[option] == yaml.safe_load(clean)


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        (replset(tolerations=[{"value": 1.10}]), r"tolerations\[0\].value: .* quotes"),
        (replset(pod_security_context={"runAsNonRoot": "si"}), "runAsNonRoot: expected true or false"),
        (replset(overrides={"1": {"priority": 2}, "01": {"priority": 3}}), "overrides: '1' is listed twice"),
        (replset(configuration={"net.port": 2000, "net": {"port": 3000}}), "configuration.net.port: it is set twice"),
        (
            {"backup": {"storage": {"gcs": {"bucket": "b", "ca_secret": "a", "caSecret": "b"}}}},
            "gcs: 'ca_secret' is given in two spellings",
        ),
    ],
)
def test_an_ambiguous_form_is_named(variables, says):
    with pytest.raises(InputError, match=says):
        cluster(**variables)


def test_aliases_and_settings_that_agree_are_read():
    text = "setParameter: &a {x: 1}\nsystemLog: {<<: *a}\nnet.port: '2000'\nnet: {port: 2000, ipv6: true}"
    (component,) = cluster(**replset(configuration=text)).components
    settings = {"setParameter": {"x": 1}, "systemLog": {"x": 1}, "net": {"port": 2000, "ipv6": True}}
    assert component.groups[0].configuration == settings


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("operationProfiling: {mode: off}", {"operationProfiling": {"mode": "off"}}),
        ({"systemLog.quiet": "True", "net": {"ipv6": "False"}}, {"systemLog": {"quiet": True}, "net": {"ipv6": False}}),
        # mongod reads these as they are, and another spelling would restart the members that have them.
        ({"systemLog": {"verbosity": "1", "quiet": "true"}}, {"systemLog": {"verbosity": "1", "quiet": "true"}}),
    ],
)
def test_a_setting_is_respelt_only_where_mongod_would_refuse_it(typed, read):
    assert cluster(**replset(configuration=typed)).components[0].groups[0].configuration == read


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    ("variables", "says"),
    [
        (shards(bounds.MOST_SHARDS + 1), "501 replsets, and 500 is the most"),
        (replset(configuration=ALIASES), "more than 250000 keys and values"),
        (replset(configuration=MERGES), "more than 250000 keys and values"),
        (replset(configuration="a: " + "[" * 50 + "]" * 50), "more than 40 levels"),
        (replset(configuration="- " * 5000), "more than 40 levels"),
        (replset(configuration={"a." * 5000 + "a": 1}), "more than 40 levels"),
        (replset(configuration="#" * 2**19), "262144 is the most"),
        (replset(affinity=nested(500)), "more than 40 levels"),
        (replset(sidecars=[{"name": "a", "args": ["x" * 2**20] * 65}]), "more than 67108864 characters"),
    ],
)
def test_input_past_a_bound_is_refused(variables, says):
    with pytest.raises(InputError, match=f"^mongodb_replsets.*{says}"):
        cluster(**variables)


@pytest.mark.parametrize("text", [ALIASES, "&a {b: *a}"], ids=["many", "endless"])
def test_aliases_in_the_inventory_are_refused_before_ansible_writes_them_out(text):
    inventory = Inventory({"mongodb_labels": yaml.safe_load(text)}, lambda _value: pytest.fail("it was rendered"))
    with pytest.raises(InputError, match=r"^mongodb_labels: .* alias"):
        inventory.read("labels")


def test_large_input_within_the_bounds_works():
    assert len(cluster(**shards(bounds.MOST_SHARDS), member_defaults={"affinity": nested(35)}).replsets) == 501
    assert "create StatefulSet db-rs99" in texts(plan(Namespace(storage_class()), cluster(**shards(100))).steps)

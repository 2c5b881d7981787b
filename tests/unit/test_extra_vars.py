import pytest
from ansible.parsing.splitter import parse_kv

from plugins.module_utils._base.errors import InputError
from plugins.plugin_utils._extra_vars import reject_cut_values


@pytest.mark.parametrize(
    ("argument", "name"),
    [
        ("mongodb_plan_id= f543cd7a9b", "mongodb_plan_id"),
        ("mongodb_plan_id = f543cd7a9b", "mongodb_plan_id"),
        ("mongodb_plan_id =f543cd7a9b", "mongodb_plan_id"),
        ("mongodb_plan_id=\nf543cd7a9b", "mongodb_plan_id"),
        ("mongodb_confirm=db mongodb_restore_namespaces=shop, billing", "mongodb_restore_namespaces"),
        ("note=two words mongodb_restore_time=2030-01-01 10:00:00Z", "mongodb_restore_time"),
        ("note=x mongodb_restore_namespaces shop", "mongodb_restore_namespaces"),
    ],
)
def test_a_value_that_ansible_cuts_is_refused_and_not_shown(argument, name):
    dropped = parse_kv(argument)["_raw_params"].split()[-1]
    with pytest.raises(InputError, match=f"^{name}: Ansible cuts") as refusal:
        reject_cut_values(["other=1", argument])
    assert dropped not in str(refusal.value)


@pytest.mark.parametrize(
    "argument",
    [
        "",
        "mongodb_plan_id=",
        " mongodb_confirm=db  mongodb_members=a,b \n",
        "mongodb_members='a, b'",
        "mongodb_image={{ registry ~ '/mongo' }}",
        "mongodb_confirm=db mongodb_team=my own words",
        '{"mongodb_members": "a, b"}',
        "@my mongodb_files/vars.yml",
    ],
)
def test_whole_values_and_the_users_own_variables_pass(argument):
    assert reject_cut_values([argument]) is None

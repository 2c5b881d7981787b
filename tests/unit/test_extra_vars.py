import pytest
from ansible.parsing.splitter import parse_kv

from plugins.plugin_utils._extra_vars import cut_names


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
        ("mongodb_plan_id\t= f543cd7a9b", "mongodb_plan_id"),
        ("mongodb_plan_id\xa0= f543cd7a9b", "mongodb_plan_id"),
        ("mongodb_plan_id: f543cd7a9b", "mongodb_plan_id"),
        (' {"mongodb_plan_id":"f543cd7a9b"}', "mongodb_plan_id"),
    ],
)
def test_a_value_that_ansible_cuts_is_found(argument, name):
    assert parse_kv(argument)["_raw_params"]
    assert set(cut_names(argument)) == {name}


@pytest.mark.parametrize(
    "argument",
    [
        "",
        "mongodb_plan_id=",
        " mongodb_confirm=db  mongodb_members=a,b \n",
        "mongodb_members='a, b'",
        "mongodb_confirm=db -e mongodb_only=users ; mongodb_timeout=600 # for the migration",
        "mongodb_image={{ registry ~ '/mongo' }}",
        "mongodb_confirm=db mongodb_team=my own words",
        '{"mongodb_members": "a, b"}',
        "@my mongodb_files/vars.yml",
    ],
)
def test_whole_values_and_the_users_own_variables_pass(argument):
    assert not list(cut_names(argument))

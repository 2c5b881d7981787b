"""The tutorial, word for word, from the installed package."""

import pytest

from integration.harness import kubectl

pytestmark = pytest.mark.timeout(1800)


def test_the_tutorial(reader):
    reader.open("tutorial.md", skip=["kind create cluster", "pip install"]).follow(until="delete pod app")
    written = reader.site.kubectl("logs", "app")
    count = reader.shell("ask 'print(db.orders.countDocuments())'").output.split()[-1]
    assert 30 < written.count("wrote order") <= int(count)
    reader.follow()
    assert reader.site.namespace not in kubectl("get", "namespaces")

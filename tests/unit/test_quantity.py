import random
from fractions import Fraction

import pytest

from plugins.module_utils._base.quantity import from_bytes, parse_quantity, to_bytes


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        ("1Gi", 2**30),
        ("1024Mi", 2**30),
        ("1.5Gi", 3 * 2**29),
        ("6G", 6 * 10**9),
        ("1k", 1000),
        ("1E", 10**18),
        ("1E3", 1000),
        ("12e-1", Fraction(6, 5)),
        ("500m", Fraction(1, 2)),
        (".5", Fraction(1, 2)),
        (0.5, Fraction(1, 2)),
        ("+2.", 2),
        (0, 0),
    ],
)
def test_every_spelling_has_its_exact_amount(written, amount):
    assert parse_quantity(written) == amount


@pytest.mark.parametrize(("written", "stored"), [(1 / 3, "334m"), ("100u", "1m"), ("1.0001Ki", "1024103m")])
def test_an_amount_is_rounded_up_as_the_server_stores_it(written, stored):
    assert parse_quantity(written) == parse_quantity(stored)


@pytest.mark.parametrize("written", ["", "Gi", "10GB", "10gi", "1K", "1 Gi", "-1", "1,5Gi", "1Gi\n", None, True])
def test_anything_else_is_no_quantity(written):
    assert parse_quantity(written) is None


def test_an_absurdly_long_number_is_no_quantity():
    assert parse_quantity("9" * 5000) is None


def test_bytes_round_up_and_an_absent_size_has_none():
    assert (to_bytes("1500m"), to_bytes(None)) == (2, 0)


@pytest.mark.parametrize("size", ["0", "1023", "1Ki", "1536Mi", "2Gi", "6G", "1Ti"])
def test_a_size_is_written_in_its_largest_whole_unit(size):
    assert from_bytes(to_bytes(size)) == size


def test_any_number_of_bytes_survives_being_written():
    rng = random.Random(1)
    sizes = [rng.randrange(5000) * rng.choice((1000, 1024)) ** rng.randrange(6) for _ in range(500)]
    assert [to_bytes(from_bytes(size)) for size in sizes] == sizes

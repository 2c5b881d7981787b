"""What the command lines of the simulation, the campaign and the benchmarks share."""

import argparse


def count(text):
    """With none, a run would do nothing and succeed."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)

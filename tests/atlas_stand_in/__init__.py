"""A stateful stand-in for the Atlas Administration API, on loopback."""

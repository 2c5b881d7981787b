"""The checks of `make lint` that take more than one command."""

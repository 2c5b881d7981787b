"""A real Kubernetes cluster of three nodes for tests, in private namespaces and without Docker."""

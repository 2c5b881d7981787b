"""A real Kubernetes node for tests, in private namespaces and without Docker."""

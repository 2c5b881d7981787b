"""Puts a namespace under the admission webhook of `webhook.py`."""

import base64
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

from integration import webhook
from integration.harness import IMAGE, kubectl
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.tls.manifests.certificates import new_ca, new_server_pair


@contextmanager
def admission(site):
    spec, now = parse_cluster({"name": "webhook"}), datetime.now(UTC)
    pair = new_server_pair(spec, ca := new_ca(spec, now), now)
    (pem := site.folder / "webhook.pem").write_text(pair.key + pair.certificate)
    command = ["lab", "exec", "--", sys.executable, webhook.__file__, str(pem), IMAGE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url, trust = f"https://localhost:{int(server.stdout.readline())}", ca.certificate.encode()
        hook = {"name": "platform.example.test", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
        hook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(trust).decode()}
        hook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}}
        hook["rules"] = [
            {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]},
            {
                "apiGroups": ["apps"],
                "apiVersions": ["v1"],
                "resources": ["statefulsets"],
                "operations": ["CREATE", "UPDATE"],
            },
        ]
        try:
            site.create(
                "MutatingWebhookConfiguration", site.namespace, "admissionregistration.k8s.io/v1", webhooks=[hook]
            )
            yield
        finally:
            kubectl("delete", "mutatingwebhookconfiguration", site.namespace, check=False)
            server.kill()

"""A platform's admission webhook: a mesh, a registry mirror, resource and placement policies, and assigned UIDs."""

import base64
import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ASSIGNED_ID = 1000680000
WITHOUT_IPV6 = "db-rs0-2"
TOLERATION = {"key": "platform.example.test/pool", "operator": "Exists"}


def admitted(item, image):
    spec = item["spec"] if item["kind"] == "Pod" else item["spec"]["template"]["spec"]
    spec["containers"][0] |= {"image": image, "resources": {"requests": {"cpu": "7m"}}}
    if TOLERATION not in spec.setdefault("tolerations", []):
        spec["tolerations"].insert(0, TOLERATION)
    if item["kind"] == "Pod":
        spec["securityContext"] = {"runAsUser": ASSIGNED_ID, "fsGroup": ASSIGNED_ID} | spec["securityContext"]
        proxy = {"name": "istio-proxy", "image": image, "command": ["bash", "-c", "trap exit TERM; sleep 1d & wait"]}
        spec["containers"].insert(0, proxy)
    if item["metadata"].get("name") == WITHOUT_IPV6:
        spec["securityContext"]["sysctls"] = [{"name": "net.ipv6.conf.all.disable_ipv6", "value": "1"}]
    return item["spec"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = [{"op": "replace", "path": "/spec", "value": admitted(request["object"], sys.argv[2])}]
        answer = {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": {"uid": request["uid"], "allowed": True, **answer}}).encode())

    def log_message(self, *_arguments):
        pass


if __name__ == "__main__":
    server, tls = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[1])
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()

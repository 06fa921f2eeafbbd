"""An HTTPS server that has one ConfigMap."""

import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from socketserver import ThreadingTCPServer

from cryptography import x509

from authority import Authority

NAMESPACE = "suite"
PATH = f"/api/v1/namespaces/{NAMESPACE}/configmaps/trimtab-trust"


class ApiServer(ThreadingTCPServer):
    """Writes a pod's `token` and `ca.crt` into `folder`."""

    daemon_threads = True

    def __init__(self, folder, host="127.0.0.1"):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), _Handler)
        self.data, self.status, self.reads = {}, 200, 0
        authority = Authority()
        (folder / "token").write_text("api-token")
        (folder / "ca.crt").write_text(authority.pem)
        (folder / "api.pem").write_bytes(b"".join(authority.key_pair(x509.IPAddress(ip_address(host)))))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "api.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.reads += 1
        allowed = (self.path, self.headers["Authorization"]) == (PATH, "Bearer api-token")
        body = json.dumps({"data": self.server.data}).encode()
        self.send_response(self.server.status if allowed else 403)
        self.send_header("Location", PATH)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

"""Answers one request of kubectl's over mutual TLS, with the tls.crt, tls.key and ca.crt of a folder.

Go then verifies the chain as a server's, and Python as a client's. Arguments: FOLDER HOST NAME.
"""

import http.server
import os
import ssl
import subprocess
import sys
import threading

folder, host, name = sys.argv[1:]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = str(self.connection.getpeercert()["subjectAltName"]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/ca.crt")
context.verify_mode = ssl.CERT_REQUIRED
context.verify_flags |= ssl.VERIFY_X509_STRICT
context.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
server = http.server.HTTPServer((host, 0), _Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(
    [
        "kubectl",
        f"--kubeconfig={os.devnull}",
        f"--server=https://{host}:{server.server_port}",
        f"--tls-server-name={name}",
        f"--certificate-authority={folder}/ca.crt",
        f"--client-certificate={folder}/tls.crt",
        f"--client-key={folder}/tls.key",
        "get",
        "--raw=/",
    ],
    check=True,
)

"""Small HTTP servers that stand beside real ones: for tokens, for git, and to kill a caller."""

import base64
import http.server
import threading

LOGIN, PASSWORD = "ada", "correct horse"


def serve(address, answer, tls=None):
    """`answer` takes the request and its body, and returns the code, the headers and the body."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def reply(self):
            code, headers, body = answer(self, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.send_response(code)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_DELETE = reply  # noqa: N815

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(address, Handler)
    server.handle_error = lambda *_: None
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def basic(login=LOGIN, password=PASSWORD):
    return "Basic " + base64.b64encode(f"{login}:{password}".encode()).decode()


def guarded(answer):
    def check(request, body):
        if request.headers["Authorization"] != basic():
            return 401, {"WWW-Authenticate": 'Basic realm="e2e"'}, b""
        return answer(request, body)

    return check

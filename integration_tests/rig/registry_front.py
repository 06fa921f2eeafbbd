"""Puts logins, tokens, redirects, pages and rate limits in front of a registry that has none.

Arguments: ADDRESS OTHER_ADDRESS REGISTRY_URL. The first part of each path names a test, which has options,
a log and repositories of its own. The only login is ada:hunter22.
"""

import base64
import collections
import http.server
import json
import sys
import threading
import urllib.error
import urllib.parse
import urllib.request

address, other, store = sys.argv[1:]
options: dict[str, dict] = collections.defaultdict(dict)
logs: dict[str, list[str]] = collections.defaultdict(list)
LOGIN = "Basic " + base64.b64encode(b"ada:hunter22").decode()
TOKEN = "Bearer for-repository:app:pull"
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class _Handler(http.server.BaseHTTPRequestHandler):
    def _send(self, code: int, body: object = b"", headers: dict | None = None) -> None:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def do_POST(self) -> None:
        options[self.path.split("/")[1]] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(200)

    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        test, _, path = url.path[1:].partition("/")
        query = dict(urllib.parse.parse_qsl(url.query))
        if url.path.endswith("/control"):
            return self._send(200, logs[test])
        given, chosen = self.headers["Authorization"], options[test]
        elsewhere = self.headers["Host"] == other
        logs[test].append(f"{self.command} {'other:' * elsewhere}{path} {(given or 'none').split()[0]}")
        if path == "token":
            good = given == LOGIN and query["service"] == "a front"
            return self._send(200, {"token": f"for-{query['scope']}"}) if good else self._send(401)
        if not elsewhere:
            challenge = f'Bearer realm="http://{other}/{test}/token",service="a front"'
            if chosen.get("auth") == "token" and given != TOKEN:
                return self._send(401, headers={"WWW-Authenticate": challenge})
            if chosen.get("auth") == "basic" and given != LOGIN:
                return self._send(401, headers={"WWW-Authenticate": 'Basic realm="a front"'})
            if "retryAfter" in chosen:
                return self._send(429, headers={"Retry-After": chosen["retryAfter"]})
            if chosen.get("redirect"):
                return self._send(307, headers={"Location": f"http://{other}{self.path}"})
        return self._relay(test, path, query)

    do_HEAD = do_GET  # noqa: N815

    def _relay(self, test: str, path: str, query: dict[str, str]) -> None:
        if options[test].get("referrers"):
            path = path.replace("/referrers/sha256:", "/manifests/listed-")
        try:
            with direct.open(f"{store}/v2/{test}/{path.removeprefix('v2/')}") as reply:
                body, digest = reply.read(), reply.headers["Docker-Content-Digest"]
        except urllib.error.HTTPError as error:
            return self._send(error.code)
        if not path.endswith("/tags/list"):
            return self._send(
                200, body + b" " * options[test].get("padding", 0), {"Docker-Content-Digest": digest}
            )
        first, *rest = sorted(tag for tag in json.loads(body)["tags"] if tag > query.get("last", ""))
        return self._send(
            200, {"tags": [first]}, {"Link": f'<list?last={first}>; rel="next"'} if rest else {}
        )


def _serve(where: str) -> None:
    host, port = where.split(":")
    http.server.ThreadingHTTPServer((host, int(port)), _Handler).serve_forever()


threading.Thread(target=_serve, args=[other], daemon=True).start()
_serve(address)

"""A stand-in for Konnect, with the paths and methods that its OpenAPI files list. It is not Kong.

Argument: ADDRESS. The first part of each path names a test, which has things, options and a log of its own.
Unlike Konnect, it lets two control planes have one name, so that a second POST shows.
"""

import collections
import http.server
import json
import os
import re
import signal
import sys
import threading
import urllib.parse
import uuid

UUID = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
PLANES = "/v2/control-planes"
FLAT = "(ca_)?certificates|consumer(_group)?s|key(-set)?s|plugins|routes|services|snis|upstreams|vaults"
NESTED = f"consumers/{UUID}/(acls|basic-auth|hmac-auth|jwt|key-auth)|upstreams/{UUID}/targets"
SCOPE = f"({PLANES}/{UUID}/core-entities)?"
ENTITY = re.compile(f"{SCOPE}/({FLAT}|{NESTED})/{UUID}")
MEMBERS = re.compile(f"{SCOPE}/consumer_groups/{UUID}/consumers")
tests: dict[str, dict] = collections.defaultdict(lambda: {"things": {}, "log": [], "options": {}})
lock = threading.Lock()


def _references(thing: dict) -> list[str]:
    return [value["id"] for value in thing.values() if isinstance(value, dict) and "id" in value]


def _list_planes(things: dict, query: dict[str, str]) -> dict:
    # One to a page, and with no regard for the filter.
    planes = [thing for path, thing in things.items() if re.fullmatch(f"{PLANES}/{UUID}", path)]
    page = int(query.get("page", 0))
    return {"data": planes[page : page + 1], "next": f"?page={page + 1}" if planes[page + 1 :] else None}


def _write(things: dict, method: str, path: str, body: dict) -> tuple[int, object]:
    known = {each.rpartition("/")[2] for each in things}
    if "invalid" in body or not known.issuperset(_references(body)):
        return 400, {"message": f"schema violation: {body}"}
    if method == "POST" and MEMBERS.fullmatch(path):
        path += "/" + body["consumer"]
        if path in things:
            return 409, {}
    elif method == "POST" and path == PLANES:
        path += f"/{uuid.uuid4()}"
    elif method == "PATCH" and path in things and "cluster_type" not in body:
        body = things[path] | body
    elif method != "PUT" or not ENTITY.fullmatch(path):
        return 405, {}
    if not known.issuperset(re.findall(UUID, path)[:-1]):
        return 404, {}
    things[path] = body | {"id": path.rpartition("/")[2]}
    return 200, things[path]


def _answer(things: dict, method: str, path: str, query: dict[str, str], body: dict) -> tuple[int, object]:
    if method == "GET" and path == PLANES:
        return 200, _list_planes(things, query)
    if method not in ("GET", "DELETE"):
        return _write(things, method, path, body)
    if path not in things:
        return 404, {}
    if method == "GET":
        return 200, things[path]
    # Nothing cascades, so that a deletion out of order shows.
    if any(each.startswith(path + "/") or things[path]["id"] in _references(things[each]) for each in things):
        return 400, {"message": "something refers to it"}
    return 200, things.pop(path)


class _Handler(http.server.BaseHTTPRequestHandler):
    def _handle(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        name, _, path = url.path[1:].partition("/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        with lock:
            test = tests[name]
            if url.path.endswith("/control"):
                test.update(body)
                code, answer = 200, test
            else:
                code, answer = self._serve(test, f"/{path}", dict(urllib.parse.parse_qsl(url.query)), body)
            content = json.dumps(answer).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After", str(test["options"].get("retryAfter", 0)))
        self.end_headers()
        self.wfile.write(content)

    def _serve(self, test: dict, path: str, query: dict[str, str], body: dict) -> tuple[int, object]:
        options = test["options"]
        test["log"].append(f"{self.command} {path}")
        if self.headers["Authorization"] != "Bearer " + options.get("token", "open-sesame"):
            return 401, {"message": f"{self.headers['Authorization']} is not known"}
        if "code" in options:
            return options["code"], {}
        # The caller dies in the middle of its nth call, which takes effect or not.
        if len(test["log"]) == options.get("killAt"):
            os.kill(options["process"], signal.SIGKILL)
            if not options["after"]:
                return 500, {}
        return _answer(test["things"], self.command, path, query, body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle  # noqa: N815


host, port = sys.argv[1].split(":")
http.server.ThreadingHTTPServer((host, int(port)), _Handler).serve_forever()

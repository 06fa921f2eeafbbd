"""Requests that go on while something else happens, and count their failures."""

import http.client
import json
import ssl
import threading
import time

from e2e.machine import eventually
from e2e.node import ADDRESS, AUTHORITY, TOKEN


def api(method, path, body=None):
    """Returns the code and the object. It never tries again, unlike kubectl."""
    connection = http.client.HTTPSConnection(
        ADDRESS, 6443, timeout=30, context=ssl.create_default_context(cafile=AUTHORITY)
    )
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
    try:
        connection.request(
            method,
            path,
            body and json.dumps(body),
            {"Authorization": f"Bearer {TOKEN}", "Content-Type": content_type},
        )
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


class Traffic:
    """Calls `request` again and again, on a thread of its own. Any exception is a failure."""

    def __init__(self, name, request, pause=0.02):
        self.name, self.done, self.failures = name, 0, []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._loop, args=(request, pause), daemon=True)
        self._thread.start()

    def _loop(self, request, pause):
        while not self._stop.wait(pause):
            try:
                request()
            except Exception as error:  # noqa: BLE001
                self.failures.append(f"{time.strftime('%X')} {error!r}")
            self.done += 1

    def check(self):
        """Waits until it has made more requests, none of which has failed so far."""
        before = self.done
        eventually(lambda: self.done > before + 1)
        assert not self.failures, f"{self.name}: {self.failures}"

    def finish(self):
        self.check()
        self._stop.set()
        self._thread.join()
        assert not self.failures, f"{self.name}: {self.failures}"
        print(f"{self.name}: {self.done} requests, none failed")

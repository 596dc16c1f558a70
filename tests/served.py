"""Starts `wikimem serve`, and calls it."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from subprocess import Popen

from support import PATIENCE, start


@dataclass
class Served:
    process: Popen
    vault: Path
    url: str
    token: str

    def request(self, path, body=None, **headers):
        """Give the status and the text. A header of None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE)
        data = json.dumps(body) if isinstance(body, dict) else body
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection.request("GET" if body is None else "POST", path, data, sent)
        with connection.getresponse() as reply:
            found = reply.status, reply.read().decode()
        connection.close()
        return found

    def __call__(self, tool, **arguments):
        status, text = self.request(f"/api/{tool}", arguments)
        assert status == 200, text
        return json.loads(text)


@contextmanager
def serving(vault, *options, env=None):
    with start("serve", "--vault", vault, "--port", 0, "--json", *options, env=env) as process:
        try:
            first = process.stdout.readline()
            assert first, process.stderr.read()
            yield Served(process, vault, **json.loads(first))
        finally:
            process.terminate()
            assert "Traceback" not in (errors := process.communicate(timeout=PATIENCE)[1]), errors

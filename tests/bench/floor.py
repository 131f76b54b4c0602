"""The least that any tool must do: no validation, no diff, no Ansible, and JSON instead of YAML.

Usage: floor.py SERVER CA_FILE TOKEN_FILE MANIFESTS_JSON
"""

import http.client
import json
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONNECTIONS = 8


def main(server, ca_file, token_file, manifests_file):
    manifests = json.loads(Path(manifests_file).read_text())
    path = f"/apis/argoproj.io/v1alpha1/namespaces/{manifests[0]['metadata']['namespace']}/applications"
    headers = {"Authorization": f"Bearer {Path(token_file).read_text()}", "Content-Type": "application/json"}
    tls = ssl.create_default_context(cafile=ca_file)

    def send(method, bodies):
        connection = http.client.HTTPSConnection(server.removeprefix("https://"), context=tls)
        for body in bodies:
            connection.request(method, path, body and json.dumps(body).encode(), headers)
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status < 300, text
        return text

    stored = {item["metadata"]["name"]: item["spec"] for item in json.loads(send("GET", [None]))["items"]}
    missing = [item for item in manifests if stored.get(item["metadata"]["name"]) != item["spec"]]
    if missing:
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(lambda start: send("POST", missing[start::CONNECTIONS]), range(CONNECTIONS)))


if __name__ == "__main__":
    main(*sys.argv[1:])

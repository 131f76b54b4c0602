"""A kubeconfig's credential plugin.

The `kubernetes` library runs one differently when the output is a terminal, and for ever if it waits for a person.
"""

from __future__ import annotations

import json
import subprocess

from .errors import InvalidInput
from .objects import Object, dig
from .runtime import Runtime
from .sensitive.places import Place
from .sensitive.search import Search

# Long enough for a login in a browser.
TIMEOUT = 180
_LONGEST_ERROR = 800


def run_exec_plugin(plugin: Object, runtime: Runtime) -> Object:
    """The `status` that it prints."""
    runtime.hide(*Search().in_value([plugin.get("args"), plugin.get("env")], Place.FREE))
    try:
        command = [plugin["command"], *map(str, plugin.get("args") or ())]
        env = {**runtime.env, **{item["name"]: str(item["value"]) for item in plugin.get("env") or ()}}
        env["KUBERNETES_EXEC_INFO"] = json.dumps(_request(plugin))
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False
        )
    except (KeyError, TypeError, ValueError):
        problem = "'exec' needs 'apiVersion' and 'command', and each item of its 'env' a 'name' and a 'value'."
    except OSError as error:
        problem = f"{error.strerror}. {plugin.get('installHint') or 'Install it, or correct its path.'}"
    except subprocess.TimeoutExpired as error:
        problem = f"it did not end within {TIMEOUT} s{_said(error.stderr)}. Log in first, as with 'kubectl version'."
    else:
        if done.returncode:
            problem = f"it exited with {done.returncode}{_said(done.stderr)}. Run it by hand to see why."
        elif (status := _status(done.stdout, plugin["apiVersion"])) is None:
            problem = f"it printed no ExecCredential of {plugin['apiVersion']}. Run it by hand to see why."
        else:
            return status
    raise InvalidInput(f"The kubeconfig's credential plugin '{plugin.get('command')}' failed: {problem}")


def _request(plugin: Object) -> Object:
    # Ansible gives its workers no input.
    spec: Object = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: value for key, value in plugin["cluster"].items() if key != "extensions"}
        for extension in plugin["cluster"].get("extensions") or ():
            if dig(extension, "name") == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension.get("extension")
    return {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}


def _status(output: bytes, api_version: str) -> Object | None:
    try:
        reply = json.loads(output)
    except ValueError:
        return None
    status = dig(reply, "status")
    return status if isinstance(status, dict) and reply.get("apiVersion") == api_version else None


def _said(output: bytes | None) -> str:
    text = (output or b"").decode(errors="replace").strip().rstrip(".")
    if len(text) > _LONGEST_ERROR:
        text = f"{text[: _LONGEST_ERROR // 2]} … {text[-_LONGEST_ERROR // 2 :]}"
    return f", and said: {text}" if text else ""

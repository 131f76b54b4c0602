"""Finding programs, and running them so that none outlives the lab."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from .waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]
SEARCH_PATH = os.pathsep.join(
    [
        str(ROOT / ".cache/programs/bin"),
        str(ROOT / ".cache/programs-argocd/bin"),
        os.environ.get("PATH", os.defpath),
        "/usr/sbin",
    ]
)

# The pipe on stdin closes however the lab ends, SIGKILL included. The guard then kills the program's process group.
GUARD = 'exec 3<&0; (read -r line <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'


def program(name: str) -> str:
    path = shutil.which(name, path=SEARCH_PATH)
    if path is None:
        raise RuntimeError(f"The lab needs {name}. Run `make setup`, with the same LAB_ variables.")
    return path


def real_program(variable: str, *members: str) -> str | None:
    """The program, or the folder of programs, that a LAB_ variable names, once it is safe to run."""
    path = os.environ.get(variable)
    if not path:
        return None
    for file in [os.path.join(path, name) for name in members] or [path]:
        if not (os.path.isfile(file) and os.access(file, os.X_OK)):
            raise RuntimeError(f"{variable} names {path}, but {file} is not a program.")
    if not isolated():
        raise RuntimeError(f"{variable} names a program that listens on every address. Put tools/isolate in front.")
    return os.path.abspath(path)


def isolated() -> bool:
    """Whether loopback is the only network interface that is up."""
    if not Path("/proc/net/route").exists():
        return False
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    ipv6 = Path("/proc/net/if_inet6")
    addresses = ipv6.read_text().splitlines() if ipv6.exists() else []
    return not routes and all(line.split()[-1] == "lo" for line in addresses)


@cache
def argocd_version() -> str | None:
    """The version of the binary in LAB_ARGOCD."""
    binary = real_program("LAB_ARGOCD")
    if binary is None:
        return None
    text = subprocess.check_output([binary, "version", "--client"], env={"ARGOCD_BINARY_NAME": "argocd", "HOME": "/"})
    return str(re.findall(r"\d+\.\d+\.\d+", text.decode())[0])


def reserve_port() -> socket.socket:
    """A bound socket that does not listen: a server can take its port, and no other lab is given it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A background program. It inherits no environment, so it cannot find the user's own clusters."""

    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        # GOGC trades memory for a much cheaper start.
        environment = {"PATH": SEARCH_PATH, "HOME": str(log.parent), "GOGC": "300", **(env or {})}
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                ["/bin/sh", "-c", GUARD, "lab", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env=environment,
                start_new_session=True,
            )
        self.pid = self._child.pid
        self._stopped = False

    def check(self) -> None:
        if self._child.poll() is not None:
            tail = self.log.read_text(errors="replace")[-3000:]
            raise RuntimeError(f"{self.log.stem} ended with status {self._child.returncode}:\n{tail}")

    def wait_until(self, ready: Callable[[], object], timeout: float = 240) -> None:
        """Wait for the program to be ready, and fail with its log if it ends first."""

        def running_and_ready() -> object:
            self.check()
            return ready()

        wait_until(running_and_ready, f"{self.log.stem} to start", timeout)

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._child.communicate()

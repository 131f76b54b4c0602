"""Runs one contender and measures time, requests and memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from lab.programs import ROOT

OURS = "gitops.argocd"
PEER = "kubernetes.core"

# A child's peak memory starts at its parent's size, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.time()
code = subprocess.call(sys.argv[2:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
open(sys.argv[1], "w").write(f"{start} {time.time()} {used.ru_maxrss / 1024} {used.ru_utime + used.ru_stime}")
sys.exit(code)
"""


@dataclass(frozen=True)
class Sample:
    seconds: float
    requests: float
    # Of the largest single process.
    peak_mb: float
    changed: bool | None = None
    end: float = 0.0
    # Only of a whole process, with its children.
    cpu_seconds: float = 0.0
    output: str = ""

    def times(self, factor):
        return replace(self, seconds=self.seconds * factor, requests=self.requests * factor)


def total(samples):
    seconds, requests = sum(one.seconds for one in samples), sum(one.requests for one in samples)
    return Sample(seconds, requests, samples[0].peak_mb, any(one.changed for one in samples), samples[-1].end)


class Meter:
    def __init__(self, lab):
        self.lab = lab
        self.folder = lab.new_folder("bench")
        self.env = {
            **os.environ,
            "KUBECONFIG": str(lab.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "kubectl"),
            "TMPDIR": str(self.folder),
            "TASK_TIMES": str(self.folder / "times.json"),
            "ANSIBLE_COLLECTIONS_PATH": f"{ROOT}/.cache/collections:{ROOT}/.cache/peers",
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callbacks")),
            # The peer's best setting. The fast path does not use it.
            "ANSIBLE_PIPELINING": "1",
        }

    def command(self, *command):
        """A whole process, start-up included."""
        return self._run(command)[0]

    def tasks(self, tasks, variables=None):
        """One play. Gives each task's name and sample."""
        play = {"hosts": "localhost", "gather_facts": False, "vars": variables or {}, "tasks": tasks}
        (self.folder / "play.json").write_text(json.dumps([play]))
        playbook = Path(sys.executable).with_name("ansible-playbook")
        whole, requests = self._run([playbook, self.folder / "play.json"])
        peak, samples = whole.peak_mb, []
        for task in json.loads((self.folder / "times.json").read_text()):
            sent = sum(task["start"] <= moment <= task["end"] for moment in requests)
            samples.append(
                (task["name"], Sample(task["end"] - task["start"], sent, peak, task["changed"], task["end"]))
            )
        return samples

    def play(self, *tasks, changed, variables=None):
        """The sum of a play's tasks, which must change something or nothing, as the work demands."""
        sample = total([sample for name, sample in self.tasks(list(tasks), variables)])
        assert sample.changed == changed, f"expected changed={changed}: {str(tasks)[:300]}"
        return sample

    def _run(self, command):
        logs = {cluster.folder / "audit.log": 0 for cluster in self.lab.running()}
        logs = {path: path.stat().st_size for path in logs}
        usage = self.folder / "usage"
        launch = [sys.executable, "-S", "-c", _LAUNCHER, usage, *command]
        done = subprocess.run(launch, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stdout[-3000:]}{done.stderr[-3000:]}"
        # The audit log is written behind the reply.
        time.sleep(0.1)
        moments = [moment for path, offset in logs.items() for moment in _request_times(path, offset)]
        start, end, peak, cpu = map(float, usage.read_text().split())
        return Sample(end - start, len(moments), peak, None, end, cpu, done.stdout + done.stderr), moments


def _request_times(path, offset):
    """The lab's own user is not in the log, so every request there is the contender's."""
    with path.open("rb") as lines:
        lines.seek(offset)
        for line in lines:
            if b'"stage":"RequestReceived"' in line and line.endswith(b"\n"):
                stamp = json.loads(line)["requestReceivedTimestamp"]
                yield datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()

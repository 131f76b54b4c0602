"""The steps of the role `rollout` without Ansible. As a program, it dies after a given number of writes."""

import itertools
import json
import os
import sys

from ansible_collections.gitops.argocd.plugins.module_utils._kube.requester import Requester

from support.calls import Runner


def roll(run, rollout, gate="gate_passed", **start):
    """What the step `end` returns, with `changed`, the waves that were `gated`, and `msg` if a step failed."""
    results, gated = [], []

    def step(name, **options):
        results.append(run.raw("rollout_step", **rollout, step=name, check=start.get("check", False), **options))
        return not results[-1].get("failed")

    def waves(holder):
        for position, wave in enumerate(rollout["waves"]):
            if start.get("only_wave") not in (None, wave["name"]):
                continue
            if not step("wave", run=holder, position=position):
                return
            if results[-1]["gate_due"]:
                gated.append(wave["name"])
                if not step(gate, run=holder, position=position):
                    return

    if step("start", **{key: value for key, value in start.items() if key != "check"}) and not results[0]["held"]:
        waves(results[0]["run"])
    last = results[-1]
    assert "report this as a bug" not in last.get("msg", ""), last["msg"]
    assert step("end", run=results[0].get("run")), results[-1]["msg"]
    return {
        **last,
        **results[-1],
        "msg": last.get("msg"),
        "gated": gated,
        "changed": any(result["changed"] for result in results),
        "warnings": [warning for result in results for warning in result.get("warnings", ())],
    }


def release(run, rollout, **start):
    """As `roll`, with the plan first."""
    planned = run.raw("rollout_plan", **rollout, **start)
    assert "report this as a bug" not in planned.get("msg", ""), planned["msg"]
    if planned.get("failed"):
        return {**planned, "finished": False}
    return {**roll(run, rollout, **start), "held": planned["held"], "plan": planned["table"]}


def outcomes(result):
    return {row["application"]: (row["outcome"], row["revision"]) for row in result["applications"]}


def _die_after(writes):
    send, count = Requester.request, itertools.count(1)

    def request(self, method, *arguments, **keywords):
        reply = send(self, method, *arguments, **keywords)
        if method != "GET" and not keywords.get("query", {}).get("dryRun") and next(count) == writes:
            os._exit(9)
        return reply

    Requester.request = request


if __name__ == "__main__":
    _die_after(int(sys.argv[1]))
    roll(Runner({"KUBECONFIG": os.environ["KUBECONFIG"]}), json.loads(sys.argv[2]))

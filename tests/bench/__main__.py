import argparse
import importlib
import json

from lab import Lab
from lab.programs import ROOT

from . import report
from .meter import Meter

PARTS = ("playbook", "single", "bulk", "registration", "waiting", "preview", "rollout", "scale", "largest")
RESULTS = ROOT / ".cache/bench.json"


def main():
    parser = argparse.ArgumentParser(prog="make bench BENCH_ARGS=")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all if omitted")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--publish", action="store_true", help="measure nothing; put the last results into the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")

    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    if arguments.publish:
        report.publish([work for part in PARTS for work in results.get(part, ())], results["setting"])
        return
    for part in arguments.parts or PARTS:
        with Lab() as lab:
            hub = lab.cluster("hub", crds=["argocd"])
            results["setting"] = report.setting(hub)
            works = importlib.import_module(f"bench.{part}").measure(Meter(lab), hub, arguments.rounds)
            results[part] = [work.summary() for work in works]
        RESULTS.write_text(json.dumps(results, indent=1))
        print(report.markdown(results[part]), flush=True)
    print(results["setting"])


main()

"""`python -m lab demo` and `python -m lab run -- COMMAND`."""

from __future__ import annotations

import argparse
import subprocess
import sys

from .demo import Demo
from .fleet import Fleet
from .lab import Lab


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab", description="Start the clusters hub, pre and pro.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("demo", help="take them to a synced fleet")
    run = actions.add_parser("run", help="run a command with KUBECONFIG and LAB_GIT_URL set")
    run.add_argument("--instance", metavar="NAMESPACE", help="give the hub an Argo CD instance instead of OLM")
    run.add_argument("command", nargs="+")
    arguments = parser.parse_args()

    with Lab() as lab:
        if arguments.action == "demo":
            Demo(lab).run()
            return 0
        environment = Fleet(lab, arguments.instance).environment()
        try:
            return subprocess.run(arguments.command, env=environment).returncode
        except FileNotFoundError:
            parser.error(f"{arguments.command[0]} was not found")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

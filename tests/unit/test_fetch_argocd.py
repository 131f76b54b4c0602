"""What REAL=1 does before the lab starts: the download, from a loopback server, and the isolation."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler

import pytest
import yaml
from ansible_collections.gitops.argocd.tools import fetch_argocd

from lab import demo
from lab.programs import reserve_port
from support.calls import ROOT
from support.servers import serving

ASSETS = [f"argocd-linux-{name}" for name in ("amd64", "arm64", "ppc64le", "s390x")] + ["argocd-darwin-arm64"]
BINARY, CHECKSUMS = "argocd-linux-amd64", "cli_checksums.txt"


class Release:
    """Version 3.5.1 as upstream publishes it: each asset's address redirects to where it is stored."""

    def __init__(self):
        self.files = {name: f"#!/bin/sh\necho {name}\n".encode() for name in ASSETS}
        lines = [f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in sorted(self.files.items())]
        self.files[CHECKSUMS] = "".join(lines).encode()
        self.requests, self.cut, self.stalled, self.url = [], None, None, ""
        self.ended = threading.Event()

    def answer(self, request):
        self.requests.append(request.path)
        folder, _slash, name = request.path.rpartition("/")
        if folder not in ("/download/v3.5.1", "/storage") or name not in self.files:
            request.send_error(404)
        elif folder != "/storage":
            request.send_response(302)
            request.send_header("Location", f"/storage/{name}")
            request.end_headers()
        else:
            request.send_response(200)
            request.send_header("Content-Length", str(len(self.files[name])))
            request.end_headers()
            request.wfile.write(self.files[name][: 12 if name in (self.cut, self.stalled) else None])
            if name == self.stalled:
                self.ended.wait()


@pytest.fixture
def release(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    published = Release()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            published.answer(self)

    with serving(Handler) as address:
        published.url = f"http://{address}/download"
        yield published
        published.ended.set()


@pytest.fixture
def target(tmp_path):
    return tmp_path / "3.5.1" / "argocd"


@pytest.fixture
def fetch(release, target):
    """Runs the tool as if on another machine. Returns its status and what it wrote to stderr."""

    def run(version="3.5.1", url=None, system="Linux", machine="x86_64", silence=60):
        code = (
            "import platform, sys, fetch_argocd\n"
            f"platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}\n"
            f"fetch_argocd.SILENCE_SECONDS = {silence}\n"
            "fetch_argocd.main(*sys.argv[1:])"
        )
        command = [sys.executable, "-c", code, target, version, url or release.url]
        done = subprocess.run(command, cwd=ROOT / "tools", capture_output=True, text=True, timeout=50)
        return done.returncode, done.stderr

    return run


@pytest.fixture
def fails(fetch, target):
    def check(*expected, **options):
        status, message = fetch(**options)
        assert (status, message.count("\n")) == (1, 1), message
        assert [part for part in ("was not installed", *expected) if part not in message] == [], message
        assert list(target.parent.glob("*")) == []

    return check


@pytest.mark.parametrize(
    ("machine", "name"), [("x86_64", "amd64"), ("aarch64", "arm64"), ("ppc64le", "ppc64le"), ("s390x", "s390x")]
)
def test_the_binary_is_the_one_for_this_machine(fetch, target, machine, name):
    assert fetch(machine=machine) == (0, "")
    assert subprocess.check_output([target], text=True) == f"argocd-linux-{name}\n"
    assert list(target.parent.iterdir()) == [target]


def test_a_second_run_sends_no_request(release, target):
    command = [sys.executable, fetch_argocd.__file__, target, "3.5.1", f"{release.url}/"]
    assert fetch_argocd.ARCHITECTURES[platform.machine()] in subprocess.check_output(command, text=True)
    release.requests.clear()
    assert (subprocess.check_output(command), release.requests) == (b"", [])


def test_a_binary_with_another_checksum_is_refused(release, fails):
    listed = hashlib.sha256(release.files[BINARY]).hexdigest()
    release.files[BINARY] += b"echo more\n"
    fails(listed, hashlib.sha256(release.files[BINARY]).hexdigest())


@pytest.mark.parametrize("name", [BINARY, CHECKSUMS])
def test_a_cut_download_fails_and_the_next_run_recovers(release, fails, fetch, target, name):
    release.cut = name
    fails(f"{name} failed", "only 12 out of")
    release.cut = None
    assert (fetch(), target.read_bytes()) == ((0, ""), release.files[BINARY])


def test_a_stalled_download_ends(release, fails):
    release.stalled = BINARY
    fails("timed out", silence=1)


@pytest.mark.parametrize("name", [BINARY, CHECKSUMS])
def test_a_missing_asset_is_named(release, fails, name):
    del release.files[name]
    fails(f"{release.url}/v3.5.1/{name}", "Not Found")


@pytest.mark.parametrize("content", [b"", b"<html>Sign in \xff</html>", b"0" * 64 + b"  argocd-linux-amd64.sig\n"])
def test_without_its_checksum_the_binary_is_not_downloaded(release, fails, content):
    release.files[CHECKSUMS] = content
    fails(f"no checksum for {BINARY}")
    assert [path for path in release.requests if BINARY in path] == []


def test_a_server_that_is_down_is_named(fails):
    with reserve_port() as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        fails(url, "refused", "ARGOCD_URL", url=url)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"version": "3.5"}, "whole version"),
        ({"url": "mirror"}, "ARGOCD_URL"),
        ({"machine": "riscv64"}, "not on Linux riscv64"),
        ({"system": "Darwin"}, "not on Darwin"),
    ],
)
def test_bad_input_sends_no_request(release, fails, options, expected):
    fails(expected, **options)
    assert release.requests == []


def planned(*arguments):
    """What make would run, and then the LAB_ARGOCD that it would export."""
    show = "--eval=show: ; +@echo LAB_ARGOCD=$$LAB_ARGOCD"
    command = ["make", "--dry-run", show, *arguments, "show"]
    done = subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("goal", ["demo", "test", "pytest", "molecule"])
def test_make_downloads_before_it_cuts_the_network(goal):
    before, isolate, after = planned(goal, "REAL=1", "--always-make").partition("tools/isolate")
    assert isolate and "fetch_argocd.py" in before and "redis-server" in before
    assert "tools/fetch_" not in after
    assert after.endswith(f"LAB_ARGOCD={ROOT}/.cache/argocd/3.5.1/argocd\n")


def test_make_takes_another_version_and_a_mirror():
    plan = planned("demo", "ARGOCD=v2.14.21", "ARGOCD_URL=http://127.0.0.1/mirror")
    assert '"2.14.21" "http://127.0.0.1/mirror"' in plan
    assert plan.endswith("/.cache/argocd/2.14.21/argocd\n")


@pytest.mark.parametrize(("setting", "binary"), [("REAL=", ""), ("REAL=0", ""), ("LAB_ARGOCD=/mine", "/mine")])
def test_make_downloads_nothing_unasked(setting, binary):
    plan = planned("demo", setting)
    assert "fetch_argocd.py" not in plan
    assert plan.endswith(f"LAB_ARGOCD={binary}\n")


def test_make_does_not_take_an_unclear_wish_for_the_stand_in():
    assert "REAL is 1 or 0, not yes" in planned("demo", "REAL=yes")


def test_the_workflow_runs_the_pinned_version():
    versions = yaml.safe_load((ROOT / ".github/workflows/test.yml").read_text())["jobs"]["real"]["strategy"]["matrix"]
    assert re.findall(r"/argocd/([^/]+)/argocd$", planned("REAL=1")) == versions["argocd"][-1:]


def isolate(folder, variable, **programs):
    """Runs `echo ran` through tools/isolate, with these shell scripts in place of the machine's programs."""
    for name, script in {"id": "echo 1000", **programs}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    command = [shutil.which("bash"), ROOT / "tools/isolate", shutil.which("echo"), "ran"]
    return subprocess.run(command, env={"PATH": str(folder), variable: "/real"}, capture_output=True, text=True)


@pytest.mark.parametrize("variable", ["LAB_ARGOCD", "LAB_OPERATOR", "LAB_OLM", "LAB_GITOPS_OPERATOR"])
def test_a_refused_namespace_is_explained_and_nothing_runs(tmp_path, variable):
    done = isolate(tmp_path, variable, ip="", unshare="echo 'unshare: Operation not permitted' >&2; exit 1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Operation not permitted" in done.stderr and "apparmor_restrict_unprivileged_userns=0" in done.stderr


def test_the_stand_ins_need_no_namespace(tmp_path):
    assert isolate(tmp_path, "LAB_CRDS", unshare="exit 1").stdout == "ran\n"


def test_the_demo_says_which_controller_it_runs(monkeypatch):
    monkeypatch.setattr(demo, "argocd_version", lambda: None)
    assert "stand-in" in demo.introduction() and "make demo REAL=1" in demo.introduction()
    monkeypatch.setattr(demo, "argocd_version", lambda: "3.5.1")
    assert "real Argo CD 3.5.1" in demo.introduction() and "stand-in" not in demo.introduction()

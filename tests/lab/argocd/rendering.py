"""The repo server's job: from a source to a commit and its manifests."""

from __future__ import annotations

import http.client
import json
import re
import subprocess
import tempfile
import threading
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from ..api import NETWORK_ERRORS, Json
from ..git import basic_auth, git
from ..programs import program
from .objects import on_loopback

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class RenderError(Exception):
    pass


class Renderer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._rendered: dict[str, str] = {}
        git(folder, "init", "--bare", "--template=", "objects")

    def resolve(self, url: str, revision: str, credentials: Json) -> str:
        if re.fullmatch(r"[0-9a-f]{40}", revision):
            return revision
        refs = _list_refs(url, credentials)
        revision = revision or "HEAD"
        for name in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}"):
            if name in refs:
                return refs[name]
        if re.fullmatch(r"[0-9a-f]{7,}", revision):
            return revision
        raise RenderError(f"unable to resolve '{revision}' to a commit SHA")

    def render(self, source: Json, commit: str, credentials: Json) -> list[Json]:
        if source.get("chart"):
            raise RenderError("the lab's stand-in renders no Helm charts")
        if not source.get("path"):
            return []
        key = json.dumps([commit, {**source, "targetRevision": None}], sort_keys=True)
        with self._lock:
            if key not in self._rendered:
                checkout = self._checkout(source["repoURL"], commit, credentials)
                self._rendered[key] = json.dumps(_build(checkout, source), default=str)
        return list(json.loads(self._rendered[key]))

    def folders(self, url: str, revision: str, credentials: Json) -> list[str]:
        with self._lock:
            checkout = self._checkout(url, self.resolve(url, revision, credentials), credentials)
        return sorted(str(path.relative_to(checkout)) for path in checkout.rglob("*") if path.is_dir())

    def _checkout(self, url: str, commit: str, credentials: Json) -> Path:
        _list_refs(url, credentials)
        folder = self._folder / commit
        if not folder.exists():
            objects, draft = self._folder / "objects", Path(tempfile.mkdtemp(dir=self._folder))
            header = f"http.extraHeader=Authorization: {_authorization(credentials)}"
            try:
                git(objects, "-c", header, "-c", "gc.auto=0", "fetch", "--quiet", url, "+refs/*:refs/last/*")
                git(objects, f"--work-tree={draft}", "read-tree", "--reset", "-u", commit)
            except RuntimeError as error:
                raise RenderError(f"failed to checkout revision {commit}: {error}") from error
            draft.rename(folder)
        return folder


def _authorization(credentials: Json) -> str:
    return basic_auth(credentials.get("username") or "x-access-token", credentials.get("password", ""))


def _list_refs(url: str, credentials: Json) -> dict[str, str]:
    address = urlsplit(url)
    if address.scheme != "http" or not on_loopback(url):
        raise RenderError(f'failed to list refs: Get "{url}": dial tcp: no such host')
    connection = http.client.HTTPConnection(address.netloc, timeout=60)
    try:
        headers = {"Authorization": _authorization(credentials)}
        connection.request("GET", f"{address.path}/info/refs?service=git-upload-pack", headers=headers)
        response = connection.getresponse()
        text = response.read().decode()
    except NETWORK_ERRORS as error:
        raise RenderError(f'failed to list refs: Get "{url}": dial tcp: {error}') from error
    finally:
        connection.close()
    if response.status != 200:
        cause = "authentication required" if response.status == 401 else "repository not found"
        raise RenderError(f"failed to list refs: {cause}")
    return {name: commit for commit, name in re.findall(r"([0-9a-f]{40}) ([^\s\0]+)", text)}


def _build(checkout: Path, source: Json) -> list[Json]:
    folder = checkout / source["path"].lstrip("/")
    if not folder.is_dir():
        raise RenderError(f"{source['path']}: app path does not exist")
    if (folder / "Chart.yaml").exists():
        raise RenderError("the lab's stand-in renders no Helm charts")
    if any(folder.glob("[kK]ustomization*")):
        return _parse("kustomize", _kustomize(checkout, folder, source.get("kustomize") or {}))
    options = source.get("directory") or {}
    manifests = []
    for path in sorted(folder.glob("**/*" if options.get("recurse") else "*")):
        name = str(path.relative_to(folder))
        chosen = fnmatchcase(name, options.get("include") or "*") and not fnmatchcase(name, options.get("exclude", ""))
        if chosen and path.suffix in (".yaml", ".yml", ".json"):
            manifests += _parse(path.name, path.read_text())
    return manifests


def _kustomize(checkout: Path, folder: Path, options: Json) -> str:
    if options:
        fields = ("namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations", "patches", "replicas")
        overlay = {field: options[field] for field in fields if field in options}
        overlay["images"] = [_image(text) for text in options.get("images", [])]
        overlay["resources"] = [f"../{folder.relative_to(checkout.parent)}"]
        folder = Path(tempfile.mkdtemp(dir=checkout.parent))
        (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    done = subprocess.run([program("kustomize"), "build", str(folder)], capture_output=True, text=True)
    if done.returncode:
        raise RenderError(f"`kustomize build` failed exit status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def _image(text: str) -> Json:
    old, _equals, new = text.rpartition("=")
    name, _colon, tag = new.partition(":")
    return {"name": old or name, "newName": name, "newTag": tag}


def _parse(name: str, text: str) -> list[Json]:
    try:
        documents = [document for document in yaml.load_all(text, LOADER) if isinstance(document, dict)]
    except yaml.YAMLError as error:
        raise RenderError(f'Failed to unmarshal "{name}": {error}') from error
    return [document for document in documents if {"apiVersion", "kind", "metadata"} <= document.keys()]

"""Manifests, kubeconfigs and backups as editors and web pages leave them."""

import base64
import json

import pytest
import yaml

from support.catalog import application_spec, manifest

SAME = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}
REFUSED = {
    "a tab": lambda text: text.replace("\n  ", "\n\t").encode(),
    "a no-break space": lambda text: text.replace(": ", ":\u00a0").replace(":\n", ":\u00a0\n").encode(),
    "Markdown code fence": lambda text: f"```yaml\n{text}```\n".encode(),
    "not UTF-8": lambda text: f"# Café\n{text}".encode("cp1252"),
}
MANIFEST = yaml.safe_dump(manifest("Application", "shop", application_spec("shop"), annotations={"a": "Café"}))


@pytest.fixture
def kubeconfig(hub):
    return yaml.safe_dump(yaml.safe_load(hub.kubeconfig.read_text()))


def test_each_form_gives_the_result_of_the_clean_file(run, namespace, kubeconfig, tmp_path):
    path = tmp_path / "file"
    path.write_text(MANIFEST)
    assert run("apply", namespace=namespace, src=str(path))["created"] == ["shop"]
    run("backup", namespace=namespace, dest=str(tmp_path / "backup"), plaintext=True)
    backup = (tmp_path / "backup").read_text()
    for form, save in SAME.items():
        path.write_bytes(save(MANIFEST))
        assert run("apply", namespace=namespace, src=str(path))["unchanged"] == 1, form
        path.write_bytes(save(kubeconfig))
        assert len(run("application_info", namespace=namespace, kubeconfig=str(path))["applications"]) == 1, form
        path.write_bytes(save(backup))
        assert not run("restore", namespace=namespace, src=str(path), plaintext=True)["changed"], form


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_named_with_its_line(offline, kubeconfig, tmp_path, cause):
    path = tmp_path / "file"
    path.write_bytes(REFUSED[cause](MANIFEST))
    offline.fails("apply", f"{path}, line ", cause, src=str(path))
    path.write_bytes(REFUSED[cause](kubeconfig))
    offline.fails("application_info", f"{path}, line ", cause, kubeconfig=str(path))


MARK = "marked-credential"
CONTENT = {
    "apiVersion": "v1",
    "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
    "users": [{"name": "a", "user": {"exec": {"command": "login", "args": [MARK]}}}],
}
TEXTS = {"YAML": yaml.safe_dump(CONTENT), "JSON": json.dumps(CONTENT)}
MANGLED = {
    "folded": " ".join(TEXTS["YAML"].split()),
    **{f"{name} in base64": base64.b64encode(text.encode()).decode() for name, text in TEXTS.items()},
}


@pytest.mark.parametrize("form", [*TEXTS, *MANGLED])
def test_content_in_the_place_of_a_path_is_never_quoted(offline, form):
    text = {**TEXTS, **MANGLED}[form]
    results = [
        offline.fails("application_info", "where its path belongs", environment={"KUBECONFIG": text}),
        offline.fails("apply", "'src'", namespace="argocd", src=text),
        offline.fails("restore", "where its path belongs", src=text, plaintext=True),
    ]
    if form in MANGLED:
        grant = {"target": {"kubeconfig": text}, "service_account": {"name": "a", "namespace": "b"}, "state": "absent"}
        results.append(offline.fails("application_info", "where its path belongs", kubeconfig=text))
        results.append(offline.fails("controller_rbac", "where its path belongs", each=[grant]))
    assert MARK not in str(results) and text[-24:] not in str(results)


@pytest.mark.parametrize("name", ["clusters", "kube", "clusters:other", "YXBpVmVyc2lvbg=="])
def test_a_path_that_looks_a_little_like_content_is_a_path(offline, name):
    offline.fails("application_info", "No kubeconfig exists", kubeconfig=name)

"""Manifests, kubeconfigs and backups as editors and web pages leave them."""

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

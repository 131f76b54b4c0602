"""Which files `apply` reads, and the slips in a folder that must not make `exclusive` delete."""

import json
from pathlib import Path

import pytest
import yaml

from support.definitions import application, definition, names, project, set_spec, write


@pytest.fixture
def applied(run, namespace, tmp_path):
    write(tmp_path / "a.yaml", application("one"))
    write(tmp_path / "c.yaml", application("two"), application("three"))
    task = {"namespace": namespace, "src": str(tmp_path), "owner": "mine", "exclusive": True}
    run("apply", **task)
    return task


def move(name):
    def slip(path):
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        return path.rename(path.parent / name)

    return slip


def edit(change):
    def slip(path):
        path.write_text(change(path.read_text()))
        return path

    return slip


def as_list_without_a_dash(text):
    listed = yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))})
    return "  apiVersion".join(listed.rsplit("- apiVersion", 1))


LOSE_SEPARATOR = edit(lambda text: text.replace("---\n", ""))
SLIPS = {
    "moved to a subfolder": move("team/deep/c.yaml"),
    "another ending": move("c.yaml.txt"),
    "hidden": move(".c.yaml"),
    "empty": edit(lambda text: ""),
    "only comments": edit(lambda text: "".join(f"# {line}\n" for line in text.splitlines())),
    "an empty List": edit(lambda text: "apiVersion: v1\nkind: List\nitems: []\n"),
    "no separator": LOSE_SEPARATOR,
    "no dash": edit(as_list_without_a_dash),
    "moved and damaged": lambda path: LOSE_SEPARATOR(move("team/c.yaml")(path)),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_deletes_nothing_and_the_file_is_named(run, hub, applied, tmp_path, slip):
    path = SLIPS[slip](tmp_path / "c.yaml")
    write(tmp_path / "new.yaml", application("new"))
    for src in (str(tmp_path), f"{tmp_path}/*.yaml"):
        for check in (True, False):
            run.fails("apply", str(path), **{**applied, "src": src}, check=check)
    assert names(hub, "Application", applied["namespace"]) == ["one", "three", "two"]

    path.unlink()
    assert sorted(run("apply", **applied)["deleted"]) == ["three", "two"]


def test_a_folder_that_lost_all_its_files_deletes_nothing(run, applied, tmp_path):
    (tmp_path / "unmounted").mkdir()
    task = {**applied, "src": [f"{tmp_path}/a.yaml", f"{tmp_path}/unmounted"]}
    run.fails("apply", f"{tmp_path}/unmounted holds no manifest", "two", **task)


def test_files_that_bear_on_no_deletion_stop_nothing(run, applied, tmp_path):
    write(tmp_path / "theirs/d.yaml", application("four"), application("one", namespace="elsewhere"), project("one"))
    write(tmp_path / "theirs/values.yaml")
    write(tmp_path / "README.md", application("one"))
    empty = Path(write(tmp_path / "later.yaml"))
    assert not run("apply", **applied)["changed"]

    empty.unlink()
    (tmp_path / "a.yaml").unlink()
    assert run("apply", **applied)["deleted"] == ["one"]


@pytest.mark.parametrize("src", ["", "/*", "/**", "/*.yaml", "/**/*.yaml", "/*.*"])
def test_endings_have_any_case_and_clutter_is_skipped(run, applied, tmp_path, src):
    (tmp_path / "c.yaml").rename(tmp_path / "c.YAML")
    (tmp_path / "README.md").write_text("# Applications\n\nOne file each: see [the wiki].\n")
    (tmp_path / "._a.yaml").write_bytes(b"\x00\x05\x16\x07\xff")
    (tmp_path / ".gitlab-ci.yml").write_text("stages: [lint]\n")
    (tmp_path / ".#a.yaml").symlink_to("nobody@host.1234")
    result = run("apply", **{**applied, "src": f"{tmp_path}{src}"})
    assert (result["changed"], result["unchanged"]) == (False, 3)


def test_a_glob_reads_the_ending_that_it_states(run, namespace, tmp_path):
    write(tmp_path / "a.manifest", application("one"))
    assert run("apply", namespace=namespace, src=f"{tmp_path}/*.manifest")["created"] == ["one"]


def test_a_deeper_repeated_key_warns_with_its_line(run, hub, namespace, tmp_path):
    path = Path(write(tmp_path / "a.yaml", application("one")))
    path.write_text(text := path.read_text() + "    path: other\n")
    [warning] = run("apply", namespace=namespace, src=str(path))["warnings"]
    assert f"'path' is repeated in {path}, line {len(text.splitlines())}" in warning
    assert hub.get("Application", "one", namespace)["spec"]["source"]["path"] == "other"


def test_objects_without_a_kind_are_read_as_the_cli_prints_them(run, hub, namespace, tmp_path):
    stated = [project("team"), application("shop"), definition("ApplicationSet", "all", set_spec("one"))]
    run("apply", namespace=namespace, definitions=stated)
    printed = [hub.get(item["kind"], item["metadata"]["name"], namespace) for item in stated]
    for obj in printed:
        del obj["apiVersion"], obj["kind"]
    for text in (yaml.safe_dump_all(printed), yaml.safe_dump(printed), json.dumps(printed, indent="\t")):
        (tmp_path / "a.yaml").write_text(text)
        assert run("apply", namespace=namespace, src=str(tmp_path))["unchanged"] == 3


def test_the_output_of_the_real_cli_is_read(run, real_argocd, tmp_path):
    stated = [project("team"), application("shop"), definition("ApplicationSet", "all", set_spec())]
    run("apply", namespace=real_argocd.namespace, definitions=stated)
    for command in ("app get shop", "app list", "proj get team", "appset get all"):
        (tmp_path / "a.yaml").write_text(real_argocd.cli(*command.split(), "-o", "yaml"))
        result = run("apply", namespace=real_argocd.namespace, src=str(tmp_path))
        assert (result["created"], len(result["updated"]) + result["unchanged"]) == ([], 1), command


def test_a_missing_kind_is_named(offline, tmp_path):
    write(tmp_path / "a.yaml", {"metadata": {"name": "shop"}, "spec": application("shop")["spec"]})
    offline.fails("apply", "a.yaml, line 1: 'kind' is missing", src=str(tmp_path))

import json
import subprocess

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.documents import load_all, load_one
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._base.files import clean_pem, read_bytes

from lab.programs import program

SCALARS = [
    "=",
    "2024-01-31",
    "12:30",
    "1:2:3",
    "y",
    "n",
    "Yes",
    "off",
    "~",
    "null",
    "Null",
    "010",
    "08",
    "0o17",
    "0x1F",
    "0b11",
    "1_000",
    "+5",
    "-0",
    "1.10",
    "1.0",
    "1e3",
    "1e-2",
    ".5",
    "5.",
    "1.2.3",
    "0.0.0",
    "-x",
    "'1'",
    '"true"',
    "2001-12-14T21:59:43Z",
    "1e999",
    "9223372036854775807",
    "0x",
    "_1",
    "<<",
]
STRUCTURES = """
  base: &base {a: 1, b: 2}
  merged: {b: 0, <<: *base, a: 3}
  several: {<<: [{a: 5}, *base]}
  keys: {1: a, true: b, on: c, 1.5: d}
  tagged: [!!str 1, !!int "2", !!binary aGk=]
  twice: {a: 1, a: 2}
"""


def test_values_are_those_that_kubectl_reads():
    scalars = "".join(f"  s{index}: {scalar}\n" for index, scalar in enumerate(SCALARS))
    text = f"apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: a}}\nspec:{STRUCTURES}{scalars}"
    command = [program("kubectl"), "label", "--local", "-f", "-", "a=b", "-o", "json"]
    theirs = json.loads(subprocess.check_output(command, input=text, text=True, env={}))["spec"]
    assert json.dumps(load_one(text, "f")["spec"], sort_keys=True) == json.dumps(theirs, sort_keys=True)


def test_empty_documents_are_skipped_and_lines_are_known():
    documents = load_all("# only a comment\n---\n\na: 1\n---\n# another\n---\nb: 2\n---\n", "f")
    assert [(one.value, one.place) for one in documents] == [({"a": 1}, "f, line 4"), ({"b": 2}, "f, line 8")]


@pytest.mark.parametrize("text", ["a: 1\nb: 2\na: 3\n", '{\n\t"a": 1, "b": 2, "a": 3}'])
def test_a_repeated_top_level_key_is_refused_where_documents_may_be_several(text):
    with pytest.raises(InvalidInput, match="top-level key 'a' is repeated"):
        list(load_all(text, "f"))
    assert load_one(text, "f") == {"a": 3, "b": 2}


def test_overriding_a_merged_key_is_no_repeat():
    [document] = load_all("a: &a {x: 1}\nb: {<<: *a, x: 2}\nc: [{x: 1, x: 2}]\n", "f")
    assert [(repeat.key, repeat.path, repeat.place) for repeat in document.repeats] == [("x", ("c", 0), "f, line 3")]


def test_an_error_gives_the_line_without_quoting_it():
    with pytest.raises(InvalidInput, match="config, line 2") as error:
        load_one("a: 1\ntoken: marked: value\n", "config")
    assert "marked" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("[" * 5000 + "]" * 5000, "100 levels"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "100 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)), "1,000,000 values"),
        ("a: &a [*a]", "no anchor before it"),
        (f"a: &a {'x' * 9000}\nb: &b [{'*a, ' * 100}]\nc: &c [{'*b, ' * 100}]\nd: [*c, *c]", "line 3: .* 32 MiB"),
        (f"a: &a\n  ? {'x' * 9000}\n  : 1\nb: &b [{'*a, ' * 100}]\nc: [{'*b, ' * 100}]", "32 MiB"),
    ],
    ids=["deep-yaml", "deep-json", "aliases", "cycle", "long-values", "long-keys"],
)
def test_limits(text, limit):
    with pytest.raises(InvalidInput, match=limit):
        load_one(text, "f")


def test_file_size_limit(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * (2**20 + 1))
    with pytest.raises(InvalidInput, match="limit of 1 MiB"):
        read_bytes(str(tmp_path / "big"), limit=2**20)


PEM = f"-----BEGIN CERTIFICATE-----\n{'A' * 64}\nQUJD\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize("newline", ["\r\n", " ", "\\n", "  \n    ", "\n\n", "\u00a0\n"])
def test_pasted_pem_is_restored(newline):
    assert clean_pem("\ufeffsubject=CN=a\n" + PEM.replace("\n", newline), "ca") == PEM


@pytest.mark.parametrize("text", [PEM[:-30], PEM.replace("QUJD", "QU"), PEM + PEM[:50], "a path"])
def test_damaged_pem_is_refused(text):
    with pytest.raises(InvalidInput, match=r"^ca is"):
        clean_pem(text, "ca")

import json
import subprocess

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._kube.documents import load_all, load_one
from ansible_collections.gitops.argocd.plugins.module_utils._kube.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._kube.text import clean_pem, read_bytes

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
    assert [(document.value, document.line) for document in documents] == [({"a": 1}, 4), ({"b": 2}, 8)]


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
    ],
    ids=["deep-yaml", "deep-json", "aliases", "cycle"],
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

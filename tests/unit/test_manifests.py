import json

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._base.files import decode
from ansible_collections.gitops.argocd.plugins.module_utils._features.backup.layout import parse
from ansible_collections.gitops.argocd.plugins.module_utils._kube.manifests import read_manifests

OBJECTS = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "é"}} for name in "ab"]
FORMS = {
    "documents": yaml.safe_dump_all(OBJECTS, allow_unicode=True),
    "List": yaml.safe_dump({"kind": "List", "items": OBJECTS}, allow_unicode=True),
    "bare list": json.dumps(OBJECTS, indent="\t", ensure_ascii=False),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects(form, encoding):
    data = FORMS[form].encode(encoding)
    assert [manifest.body for manifest in read_manifests(decode(data, "f"), "f", dict)] == OBJECTS
    assert [item.unpacked() for item in parse(data, "f").objects] == OBJECTS


@pytest.mark.parametrize(
    ("document", "place"),
    [({"kind": "Pod"}, "f, line 3: "), ({"kind": "List", "items": [OBJECTS[1], {}]}, r"f, line 3, items\[1\]: ")],
)
def test_a_refused_object_is_named_by_its_place(document, place):
    with pytest.raises(InvalidInput, match=f"^{place}this is no object"):
        parse(f"{json.dumps(OBJECTS[0])}\n---\n{json.dumps(document)}\n".encode(), "f")


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_another_encoding_is_refused_with_its_line(start):
    with pytest.raises(InvalidInput, match="f, line 3: the text is not UTF-8"):
        decode(start + b"a:\n\n\xe9: 1\n", "f")

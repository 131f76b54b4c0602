from ansible_collections.gitops.argocd.plugins.module_utils._base.fields import clone
from ansible_collections.gitops.argocd.plugins.module_utils._kube.kinds import CRD
from ansible_collections.gitops.argocd.plugins.module_utils._kube.session import Change
from ansible_collections.gitops.argocd.plugins.module_utils._task.masking import Masker
from ansible_collections.gitops.argocd.plugins.module_utils._task.output import diff_of

from support.manifests import crd


def test_a_crds_schema_is_left_out_but_its_change_shows():
    before = crd("Application")
    after = clone(before)
    after["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "Newer"

    diff = diff_of(Change(CRD.ref_of(before), before, after, changed=True), None, Masker(set()))

    assert "openAPIV3Schema" not in str(diff)
    assert diff["before"] != diff["after"]
    assert diff["after"]["spec"]["names"] == after["spec"]["names"]
    assert "openAPIV3Schema" in after["spec"]["versions"][0]["schema"]

---
# For the playbook site, with argocd_owner.
- name: Check what has left the file, before anything is written
  gitops.argocd.ownership: {step: check}
  register: __argocd_checked  # noqa: var-naming[no-role-prefix]

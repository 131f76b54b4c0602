---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the tenants' Applications
      ansible.builtin.command: >-
        kubectl get applications -n openshift-gitops -l gitops.argocd/owner=tenants
        -o jsonpath={..metadata.name}:{.items[*].spec.source.path}
      register: found
      changed_when: false
      failed_when: found.stdout != 'tenant-blue:builds/overlays/pro'

---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_projects:
      - name: web
        source_repos: ["*"]
        destinations: [{name: in-cluster, namespace: web}]
    argocd_applications:
      - name: web
        project: web
        repo: "{{ lookup('env', 'LAB_GIT_URL') }}"
        path: builds/overlays/pre
        dest_name: in-cluster
        dest_namespace: web
  roles:
    - gitops.argocd.applications

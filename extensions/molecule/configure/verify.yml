---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the settings
      ansible.builtin.command: >-
        kubectl get configmap argocd-cm argocd-rbac-cm -n openshift-gitops -o jsonpath={..data}
      register: found
      changed_when: false
      failed_when: >-
        ['statusbadge.enabled', 'accounts.ci', 'g, platform, role:admin'] | reject('in', found.stdout) | list != []

    - name: Read the repositories
      ansible.builtin.command: >-
        kubectl get secrets -n openshift-gitops -l argocd.argoproj.io/secret-type=repository -o jsonpath={..data.url}
      register: found
      changed_when: false
      failed_when: found.stdout | b64decode != 'https://git.example.com/platform/config.git'

---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the registered clusters
      ansible.builtin.command: >-
        kubectl get secrets -n openshift-gitops -l env,argocd.argoproj.io/secret-type=cluster -o jsonpath={..data.name}
      register: found
      changed_when: false
      failed_when: found.stdout.split() | map('b64decode') | sort != ['pre', 'pro']

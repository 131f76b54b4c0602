---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}
  vars:
    __argocd_partial: true
  when: __argocd_site is undefined

- name: Register clusters
  gitops.argocd.cluster:
    namespace: "{{ clusters_namespace or omit }}"
    each: "{{ __clusters_now }}"
  when: __clusters_now | length > 0
  register: __clusters_result

- name: Publish the changed clusters for later workflow nodes
  ansible.builtin.set_stats:
    data:
      argocd_changed_clusters: "{{ __clusters_result.changed_names }}"
  when: __clusters_result is not skipped

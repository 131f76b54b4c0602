---
- name: Remove clusters
  gitops.argocd.cluster:
    namespace: "{{ clusters_namespace or omit }}"
    each: "{{ __clusters_absent }}"
  when: __clusters_absent | length > 0
  register: __clusters_removal

- name: Publish the removed clusters for later workflow nodes
  ansible.builtin.set_stats:
    data:
      argocd_changed_clusters: "{{ __clusters_removal.changed_names }}"
  when: __clusters_removal is not skipped

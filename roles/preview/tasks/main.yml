---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}
  when: __argocd_site is undefined

- name: Render and compare
  gitops.argocd.preview_info:
    namespace: "{{ preview_namespace or omit }}"
    each: ["{{ preview_options | combine({'notes': __argocd_notes | default([])}, list_merge='append') }}"]
  register: __preview_result

- name: Show the diffs
  ansible.builtin.debug:
    msg: "{{ __preview_change.diff.splitlines() }}"
  loop: "{{ __preview_result.each[0].changes | selectattr('diff') if ansible_diff_mode else [] }}"
  loop_control:
    loop_var: __preview_change
    label: "{{ __preview_change.object }} on {{ __preview_change.clusters[:8] | join(', ') }}"

- name: Show the preview
  ansible.builtin.debug:
    msg: "{{ __preview_result.each[0].summary }}"

- name: Publish it for later workflow nodes
  ansible.builtin.set_stats:
    data:
      argocd_preview_summary: "{{ __preview_result.each[0].summary }}"
      argocd_preview_counts: "{{ __preview_result.each[0].counts }}"

---
- name: Plan all waves
  gitops.argocd.rollout_plan:
    namespace: "{{ rollout_namespace or omit }}"
    planned_clusters: "{{ rollout_planned_clusters }}"
    each: "{{ __rollout_chosen }}"
  vars:
    __argocd_show: true
  register: __rollout_plan

- name: Check the gates
  ansible.builtin.include_tasks: check_gate.yml
  loop: "{{ __rollout_plan.each | map(attribute='waves') | flatten(1) | selectattr('chosen') | selectattr('gate') }}"
  loop_control:
    loop_var: __rollout_wave
    label: "{{ __rollout_wave.name }}"

- name: Run each rollout
  ansible.builtin.include_tasks: rollout.yml
  # In check mode, one whose Applications do not exist yet has no waves.
  when: __rollout_planned.waves | length > 0
  loop: "{{ __rollout_plan.each }}"
  loop_control:
    loop_var: __rollout_planned
    index_var: __rollout_number
    label: "{{ __rollout_planned.name }}"

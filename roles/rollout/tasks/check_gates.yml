---
- name: Check the gates
  ansible.builtin.include_tasks: check_gate.yml
  loop: "{{ __rollout_plan.each | map(attribute='waves') | flatten(1) | selectattr('chosen') | selectattr('gate') }}"
  loop_control:
    loop_var: __rollout_wave
    label: "{{ __rollout_wave.name }}"

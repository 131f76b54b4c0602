---
- name: Run each rollout
  ansible.builtin.include_tasks: rollout.yml
  # In check mode, one whose Applications do not exist yet has no waves.
  when: __rollout_planned.waves | length > 0
  loop: "{{ __rollout_plan.each }}"
  loop_control:
    loop_var: __rollout_planned
    index_var: __rollout_number
    label: "{{ __rollout_planned.name }}"

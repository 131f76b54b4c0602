---
- name: Sync and soak
  ansible.builtin.import_tasks: wave.yml

- name: Pass the gate of the wave {{ __rollout_wave.name }}
  ansible.builtin.include_tasks: gate.yml
  when: __rollout_step.each[0].gate_due

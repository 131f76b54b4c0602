---
- name: Roll out
  ansible.builtin.include_tasks: rollout.yml
  when: rollout_settings | length > 0

---
- name: Read the gate of the wave {{ __rollout_wave.name }}
  ansible.builtin.set_fact:
    __rollout_gate: "{{ lookup('gitops.argocd.rollout_gate', __rollout_wave.gate, folders=__rollout_folders) }}"
  vars:
    argocd_wave:
      name: "{{ __rollout_wave.name }}"
      clusters: "{{ __rollout_wave.clusters }}"

# What Ansible cannot parse ends the run past any rescue, so it must do that before the first write.
- name: Parse the gate's files without running them
  ansible.builtin.include_tasks:
    file: "{{ __rollout_file }}"
    apply:
      when: false
      tags: [never]
  loop: "{{ __rollout_gate.files }}"
  loop_control:
    loop_var: __rollout_file

- name: Parse the gate's roles without running them
  ansible.builtin.include_role:
    name: "{{ __rollout_role.name }}"
    tasks_from: "{{ __rollout_role.tasks_from }}"
    rolespec_validate: false
    apply:
      when: false
      tags: [never]
  loop: "{{ __rollout_gate.roles }}"
  loop_control:
    loop_var: __rollout_role

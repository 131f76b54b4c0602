---
- name: Run the gate
  vars:
    argocd_wave: "{{ __rollout_step.each[0].wave }}"
  block:
    - name: Read the gate
      ansible.builtin.set_fact:
        __rollout_gate: "{{ lookup('gitops.argocd.rollout_gate', __rollout_wave.gate, folders=__rollout_folders) }}"

    - name: Include the gate's tasks
      ansible.builtin.include_tasks:
        file: "{{ __rollout_gate.file }}"

  rescue:
    - name: Fail the wave {{ __rollout_wave.name }}
      gitops.argocd.rollout_step:
        step: gate_failed
        run: "{{ __rollout_run }}"
        position: "{{ __rollout_position }}"
        namespace: "{{ rollout_namespace or omit }}"
        each: ["{{ __rollout_with_flags }}"]

- name: Finish the wave {{ __rollout_wave.name }}
  gitops.argocd.rollout_step:
    step: gate_passed
    run: "{{ __rollout_run }}"
    position: "{{ __rollout_position }}"
    namespace: "{{ rollout_namespace or omit }}"
    each: ["{{ __rollout_with_flags }}"]

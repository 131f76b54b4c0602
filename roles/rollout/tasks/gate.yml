---
- name: Run the gate
  block:
    - name: Include the gate's tasks
      ansible.builtin.include_tasks:
        file: "{{ lookup('first_found', files=[__rollout_wave.gate], paths=__rollout_folders) }}"
      vars:
        argocd_wave: "{{ __rollout_step.each[0].wave }}"

  rescue:
    - name: Fail the wave {{ __rollout_wave.name }}
      gitops.argocd.rollout_step:
        step: gate_failed
        run: "{{ __rollout_run }}"
        position: "{{ __rollout_position }}"
        namespace: "{{ rollout_namespace or omit }}"
        each: ["{{ rollout_settings }}"]

- name: Finish the wave {{ __rollout_wave.name }}
  gitops.argocd.rollout_step:
    step: gate_passed
    run: "{{ __rollout_run }}"
    position: "{{ __rollout_position }}"
    namespace: "{{ rollout_namespace or omit }}"
    each: ["{{ rollout_settings }}"]

---
- name: Run the waves under the lock
  block:
    - name: Take the lock and choose the round
      gitops.argocd.rollout_step:
        step: start
        namespace: "{{ rollout_namespace or omit }}"
        planned_clusters: "{{ rollout_planned_clusters }}"
        each: ["{{ __rollout_with_flags }}"]
      vars:
        __argocd_publish: true
      register: __rollout_start

    - name: Run each wave
      ansible.builtin.include_tasks: "{{ 'gated_wave' if __rollout_wave.gate else 'wave' }}.yml"
      vars:
        __rollout_wave: "{{ __rollout_planned.waves[__rollout_position] }}"
      loop: "{{ [] if __rollout_start.each[0].held else __rollout_positions }}"
      loop_control:
        loop_var: __rollout_position
        label: "{{ __rollout_wave.name }}"

  always:
    - name: Release the lock and read the result
      gitops.argocd.rollout_step:
        step: end
        run: "{{ __rollout_run }}"
        namespace: "{{ rollout_namespace or omit }}"
        planned_clusters: "{{ rollout_planned_clusters }}"
        each: ["{{ __rollout_with_flags }}"]
      vars:
        __argocd_show: "{{ __argocd_previewing is undefined }}"
        __argocd_publish: "{{ __argocd_previewing is undefined }}"

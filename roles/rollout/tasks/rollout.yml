---
- name: Forget an earlier use of this role
  ansible.builtin.set_fact:
    __rollout_run: ""

- name: Run the waves under the lock
  block:
    - name: Take the lock and choose the round
      gitops.argocd.rollout_step:
        step: start
        namespace: "{{ rollout_namespace or omit }}"
        planned_clusters: "{{ rollout_planned_clusters }}"
        each: ["{{ __rollout_with_flags }}"]
      register: __rollout_start

    - name: Remember who holds the lock
      ansible.builtin.set_fact:
        __rollout_run: "{{ __rollout_start.each[0].run }}"

    - name: Run each wave
      ansible.builtin.include_tasks: wave.yml
      when: __rollout_wave.chosen and not __rollout_start.each[0].held
      loop: "{{ __rollout_planned.waves }}"
      loop_control:
        loop_var: __rollout_wave
        index_var: __rollout_position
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
      register: __rollout_end

    - name: Publish the result for later workflow nodes
      ansible.builtin.set_stats:
        data:
          argocd_rollout_applications: "{{ __rollout_end.each[0].applications }}"
          argocd_rollout_waves: "{{ __rollout_end.each[0].waves }}"
      when: __argocd_previewing is undefined

    - name: Publish the round that this run worked in
      ansible.builtin.set_stats:
        data:
          argocd_rollout_rounds: "{{ {inventory_hostname ~ '/' ~ __rollout_planned.name: __rollout_start.each[0].round} }}"
      when: __rollout_run | length > 0 and __rollout_start.each[0].round is string

---
- name: Forget an earlier use of this role
  ansible.builtin.set_fact:
    __rollout_run: ""

- name: Plan all waves
  gitops.argocd.rollout_plan:
    namespace: "{{ rollout_namespace or omit }}"
    planned_clusters: "{{ rollout_planned_clusters }}"
    each: ["{{ __rollout_with_flags }}"]
  register: __rollout_plan

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ __rollout_plan.each[0].table }}"

- name: Check the gates
  ansible.builtin.include_tasks: check_gate.yml
  loop: "{{ __rollout_plan.each[0].waves | selectattr('chosen') | selectattr('gate') }}"
  loop_control:
    loop_var: __rollout_wave
    label: "{{ __rollout_wave.name }}"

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
      when: __rollout_wave.chosen
      loop: "{{ __rollout_plan.each[0].waves }}"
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
      register: __rollout_end

    - name: Show the result
      ansible.builtin.debug:
        msg: "{{ __rollout_end.each[0].table }}"
      when: __argocd_previewing is undefined

    - name: Publish the result for later workflow nodes
      ansible.builtin.set_stats:
        data:
          argocd_rollout_applications: "{{ __rollout_end.each[0].applications }}"
          argocd_rollout_waves: "{{ __rollout_end.each[0].waves }}"
      when: __argocd_previewing is undefined

    - name: Publish the round that this run worked in
      ansible.builtin.set_stats:
        data:
          argocd_rollout_rounds: "{{ {__rollout_key: __rollout_start.each[0].round} }}"
      when: __rollout_run | length > 0 and __rollout_start.each[0].round is string

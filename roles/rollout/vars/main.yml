---
__rollout_key: "{{ inventory_hostname }}/{{ rollout_settings.name | default('') }}"
# Relative paths start at the user's playbook. Under one of the collection's, they start where the user is.
__rollout_folders: >-
  {{ ([playbook_dir | realpath] | difference([(role_path ~ '/../../playbooks') | realpath])) + ['.' | realpath] }}
__rollout_gate_path: "{{ lookup('first_found', files=[__rollout_wave.gate], paths=__rollout_folders) }}"
# What is set for one run wins over the file. An empty answer to a survey sets nothing.
__rollout_flags:
  restart: "{{ rollout_restart if rollout_restart or q('varnames', '^argocd_rollout_restart$') else '' }}"
  only_wave: "{{ rollout_only_wave or '' }}"
  round: "{{ rollout_rounds[inventory_hostname ~ '/' ~ rollout_settings.name | default('')] | default('', true) }}"
__rollout_with_flags: >-
  {{ rollout_settings | combine(__rollout_flags | dict2items | rejectattr('value', 'in', ['', none]) | items2dict)
     if rollout_settings is mapping and rollout_settings else rollout_settings }}

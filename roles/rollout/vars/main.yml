---
__rollout_key: "{{ inventory_hostname }}/{{ rollout_settings.name | default('') }}"
# Relative paths start at the user's playbook. Under one of the collection's, they start where the user is.
__rollout_folders: >-
  {{ ([playbook_dir | realpath] | difference([(role_path ~ '/../../playbooks') | realpath])) + ['.' | realpath] }}
__rollout_gate_path: "{{ lookup('first_found', files=[__rollout_wave.gate], paths=__rollout_folders) }}"

---
# Relative paths start at the user's playbook. Under one of the collection's, they start where the user is.
__rollout_folders: >-
  {{ ([playbook_dir | realpath] | difference([(role_path ~ '/../../playbooks') | realpath])) + ['.' | realpath] }}
__rollout_flags:
  restart: "{{ rollout_restart if rollout_restart or q('varnames', '^argocd_rollout_restart$') else '' }}"
  only_wave: "{{ rollout_only_wave or '' }}"
__rollout_chosen: >-
  {{ rollout_settings | gitops.argocd.chosen_rollouts(name=rollout_only_name, flags=__rollout_flags,
                                                      rounds=rollout_rounds, host=inventory_hostname) }}
__rollout_with_flags: "{{ __rollout_chosen[__rollout_number] }}"
# Of the waves that this run takes.
__rollout_positions: >-
  {{ range(__rollout_planned.waves | length) | zip(__rollout_planned.waves) | selectattr('1.chosen')
     | map('first') | list }}
# Who holds the lock. Empty if taking it failed.
__rollout_run: "{{ __rollout_start.each[0].run if 'each' in __rollout_start else '' }}"

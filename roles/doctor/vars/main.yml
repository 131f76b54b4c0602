---
__doctor_failing:
  error: [error]
  warning: [error, warning]
  info: [error, warning, info]
  never: []
# YAML folds the items of a list, and keeps the lines of one text. JSON does the opposite.
__doctor_format: >-
  {{ lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') }}
__doctor_as_text: "{{ __doctor_result.each[0].summary | join('\n') }}"

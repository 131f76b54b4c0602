---
# A project is created before its Applications and removed after them.
__applications_absent_projects: >-
  {{ applications_projects | selectattr('state', 'defined') | selectattr('state', 'eq', 'absent') | list }}
__applications_present_projects: "{{ applications_projects | reject('in', __applications_absent_projects) | list }}"

---
# For a playbook that needs the role's defaults before it runs the role.
[]

---
release_summary: >-
  Safe by default. Nothing is deleted unasked, a wait proves what is live, secrets are masked by structure, and no backup
  replaces another. Run your playbooks once with ``--check --diff``, and read the breaking changes.

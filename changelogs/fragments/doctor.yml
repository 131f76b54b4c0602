---
breaking_changes:
  - diagnosis_info - ``report`` needs the Python library ``Jinja2``, which comes with Ansible. If the task runs on
    another host or under another Python, run ``pip install Jinja2`` there.

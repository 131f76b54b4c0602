---
minor_changes:
  - The playbook and role ``export`` write a live instance as a ``fleet.yml``, with which ``site`` changes nothing.
bugfixes:
  - trust - certificates that another tool stored with other line ends are not written again.

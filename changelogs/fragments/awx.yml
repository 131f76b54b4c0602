---
breaking_changes:
  - >-
    AWX example - the credential type ``Git login for Argo CD`` sets the environment variables ``FLEET_GIT_USERNAME``
    and ``FLEET_GIT_PASSWORD`` instead of extra variables, so that a login such as ``012345`` stays text. First copy the
    lines ``git_username`` and ``git_password`` from ``examples/awx/project/fleet.yml`` into your project and push them.
    Then run ``examples/awx/configure.yml``. The stored credential stays as it is.
  - >-
    AWX example - ``configure.yml`` keeps a secret that AWX already has. After changing one, run it once with
    ``-e awx_update_secrets=true``. If you keep your own ``vars.yml``, add ``awx_update_secrets: false`` to it.
  - >-
    AWX example - ``configure.yml`` deletes hosts that are not in ``awx_hubs`` from its inventory, and nodes that it
    would not create from its workflow. Before you run it, add hubs that you created by hand to ``awx_hubs``, and move
    your own nodes to another workflow.
bugfixes:
  - >-
    AWX example - ``configure.yml`` no longer fails with a 404 at the workflow's approvals. Run it again to get the
    missing links and the schedules.
  - AWX example - a second run of ``configure.yml`` changes nothing, and ``--check`` then reports no change.
  - AWX example - ``configure.yml`` has AWX fetch the project on every run, so it recovers from a failed first fetch.
  - AWX example - waves can swap places in ``awx_waves``.
  - AWX example - ``vault_kubeconfig`` is needed only if ``awx_credentials`` names ``Fleet kubeconfig``.
  - >-
    AWX example - a job fails if Ansible read the answer for ``release``, ``backup_name`` or ``argocd_rollout_wave`` as
    a number, a date or a boolean. With ansible-core 2.19, the release ``1.10`` became ``1.1``, and the wave ``0`` ran
    all waves. Copy ``examples/awx/project/load.yml`` into your project to get the check.

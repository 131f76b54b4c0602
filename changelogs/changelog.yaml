---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It installs and configures Argo CD, registers
        clusters, manages Applications and tenants, rolls changes out in waves, diagnoses
        faults, and backs an instance up, all through the Kubernetes API.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Manage admin and the local accounts of Argo CD
        name: account
        namespace: ''
      - description: Manage Argo CD Applications
        name: application
        namespace: ''
      - description: List Argo CD Applications and their status
        name: application_info
        namespace: ''
      - description: Sync Argo CD Applications, and wait for them
        name: application_sync
        namespace: ''
      - description: Manage Argo CD ApplicationSets
        name: applicationset
        namespace: ''
      - description: Apply many Applications, AppProjects and ApplicationSets
        name: apply
        namespace: ''
      - description: Save an Argo CD instance to an encrypted file
        name: backup
        namespace: ''
      - description: Register clusters with Argo CD
        name: cluster
        namespace: ''
      - description: List the clusters that Argo CD knows
        name: cluster_info
        namespace: ''
      - description: Grant Argo CD's controller rights in Kubernetes
        name: controller_rbac
        namespace: ''
      - description: Say why Argo CD fails or will fail, and give the smallest fix
        name: diagnosis_info
        namespace: ''
      - description: Have the community operator export Argo CD, once or on a schedule
        name: export_job
        namespace: ''
      - description: Set keys of argocd\-cm
        name: extra_config
        namespace: ''
      - description: Manage an Argo CD instance under an operator
        name: instance
        namespace: ''
      - description: List Argo CD instances
        name: instance_info
        namespace: ''
      - description: Check the roles' variables without touching a cluster
        name: preflight
        namespace: ''
      - description: Manage Argo CD projects
        name: project
        namespace: ''
      - description: Manage Argo CD's repositories and their credentials
        name: repository
        namespace: ''
      - description: Bring an Argo CD instance back from a backup
        name: restore
        namespace: ''
      - description: Plan all waves of a rollout
        name: rollout_plan
        namespace: ''
      - description: Take one step of the role rollout (private)
        name: rollout_step
        namespace: ''
      - description: Roll Applications out to one wave of clusters
        name: rollout_wave
        namespace: ''
      - description: Install, pin, upgrade or remove the Argo CD operator through
          OLM
        name: subscription
        namespace: ''
      - description: Set variables of the Argo CD operator
        name: subscription_env
        namespace: ''
      - description: Give each enabled tenant an Application
        name: tenant_applications
        namespace: ''
      - description: Manage the host keys, certificates and signing keys that Argo
          CD trusts
        name: trust
        namespace: ''
      - description: Remove an Argo CD instance and leave its workloads running
        name: uninstall
        namespace: ''
      - description: Install or upgrade Argo CD from its upstream manifests
        name: upstream_install
        namespace: ''
      - description: Set what people may do in Argo CD
        name: user_rbac
        namespace: ''
    objects:
      role:
        - description: Manage projects, Applications and ApplicationSets
          name: applications
          namespace: null
        - description: Back up Argo CD
          name: backup
          namespace: null
        - description: Register clusters with Argo CD
          name: clusters
          namespace: null
        - description: Configure an Argo CD instance
          name: configure
          namespace: null
        - description: Say why Argo CD fails or will fail, and how to fix it
          name: doctor
          namespace: null
        - description: Install the operator and an instance, or Argo CD from upstream
            manifests or the Helm chart
          name: install
          namespace: null
        - description: Restore Argo CD from a backup
          name: restore
          namespace: null
        - description: Roll Applications out to clusters in waves
          name: rollout
          namespace: null
        - description: Give each enabled tenant an Application
          name: tenants
          namespace: null
        - description: Uninstall Argo CD
          name: uninstall
          namespace: null
    plugins:
      filter:
        - description: Combine kubeconfigs whose names clash
          name: merge_kubeconfigs
          namespace: null
      inventory:
        - description: The clusters that Argo CD knows, as hosts
          name: clusters
          namespace: null
      lookup:
        - description: Read the password of Argo CD's admin account
          name: admin_password
          namespace: null
    release_date: '2026-12-25'
  2.0.0:
    changes:
      breaking_changes:
        - A ``null`` in an item of ``each`` leaves the task's option in force. To
          get the module's default, state it in the item.
        - 'A change or deletion that a Helm release, an ApplicationSet or an Application''s
          source would undo fails, in every module that writes. Make it where the
          message says, or add ``ignore_owner: true``.'
        - A kubeconfig's credential plugin gets no terminal, and fails after 180 seconds.
          If yours prints a code or asks a question, log in with ``kubectl version``
          before the playbook.
        - A missing file among several in ``kubeconfig`` is an error when no ``context``
          is given. Correct the list, or set ``context``.
        - A null ``argocd_connection``, or a null ``context``, ``kubeconfig``, ``host``
          or ``in_cluster`` in it or in a role's ``module_defaults``, is an error.
          Leave the key out, or use ``default(omit)``, to get the current context.
        - AWX example - ``configure.yml`` deletes hosts that are not in ``awx_hubs``
          from its inventory, and nodes that it would not create from its workflow.
          Before you run it, add hubs that you created by hand to ``awx_hubs``, and
          move your own nodes to another workflow.
        - 'AWX example - ``configure.yml`` keeps a secret that AWX already has. After
          changing one, run it once with ``-e awx_update_secrets=true``. If you keep
          your own ``vars.yml``, add ``awx_update_secrets: false`` to it.'
        - AWX example - the credential type ``Git login for Argo CD`` sets the environment
          variables ``FLEET_GIT_USERNAME`` and ``FLEET_GIT_PASSWORD`` instead of extra
          variables, so that a login such as ``012345`` stays text. First copy the
          lines ``git_username`` and ``git_password`` from ``examples/awx/project/fleet.yml``
          into your project and push them. Then run ``examples/awx/configure.yml``.
          The stored credential stays as it is.
        - Check mode and a rollout's plan fail for a revision that does not exist
          or does not render. Correct the revision, or set ``api.enabled`` to false
          where it is only pushed later.
        - Every playbook and role refuses a variable that is nearly one of the collection's,
          such as ``argocd_conection``, ``argocd_context`` or ``argocd_repos``. Correct
          it, or rename it if it is your own.
        - In every module, the sync option ``Force=true`` is refused, and before Argo
          CD 3.4 so are ``Delete=false``, ``Prune=false``, ``Delete=confirm`` and
          ``Prune=confirm``. Argo CD ignored them. Move them to the annotation ``argocd.argoproj.io/sync-options``
          of each resource.
        - Modules that write into an instance fail if ``namespace`` holds no Argo
          CD, and name the namespaces that do. Install Argo CD before you add repositories,
          clusters, projects or Applications. Removing them needs no instance.
        - Names, labels, paths and URLs are not masked when they come from a ``!vault``
          value. Set ``no_log`` on a task whose names are confidential.
        - Results mask more keys, such as ``dbPass`` and all that is below ``secrets``.
          A playbook that passes such a value on from a result must take it from its
          own variables.
        - The Python library ``cryptography`` must be 42.0 or newer. Upgrade it with
          ``pip install -r requirements.txt``.
        - 'The playbook ``doctor`` fails if it finds an error. To only report, as
          before, set ``fail_on: never`` in ``argocd_doctor``, or run it with ``-e
          doctor_fail_on=never``. The role and ``diagnosis_info`` keep ``never``.'
        - 'The playbooks fail if a part of ``argocd_hosts`` matches no host, or if
          ``--limit`` leaves none. Give each sliced AWX job template the extra variable
          ``argocd_sliced: true``.'
        - '``argocd_apply``, ``argocd_tenants`` and ``argocd_rollout`` may not share
          an owner if one is exclusive. Give one of them another owner, and run it
          once with ``adopt: true`` before the exclusive one runs again.'
        - '``argocd_connection`` applies to roles, tasks and the lookup ``admin_password``
          in your own plays too, and the lookup reads ``argocd_namespace``. A role
          fails if ``module_defaults`` name another cluster, so keep one of the two.
          A task that names another cluster takes only ``kubeconfig`` and ``request_timeout``
          from it, so give such a task its own login.'
        - '``argocd_rollout_restart``, ``argocd_rollout_wave`` and ``argocd_rollout_rounds``
          win over ``restart``, ``only_wave`` and ``round`` in ``argocd_rollout``.
          Leave a flag unset or empty for the file''s value.'
        - '``site`` and the roles include only the tasks that the variables ask for,
          so ``--list-tasks`` and ``--start-at-task`` no longer see those tasks. To
          run a part, use that role''s playbook, such as ``gitops.argocd.applications``.'
        - '``site`` removes absent clusters, projects, repositories and controller
          rights after the Applications, and waits until those are gone. Raise ``wait_timeout``
          on Applications that take more than ten minutes to delete.'
        - application, application_sync, apply, tenant_applications - a Suspended
          Application fails the wait at once. Resume it first, or set ``accept_suspended``.
        - application, application_sync, apply, tenant_applications, uninstall - a
          prune or deletion that needs confirming fails the wait at once. Set ``confirm_deletion``,
          or set ``wait`` to false and confirm in Argo CD.
        - 'application, applicationset, apply, tenant_applications, uninstall - an
          Application with delete hooks needs ``cascade`` stated, and ``cascade: false``
          runs no hook. Add ``cascade: true`` to run them, which also deletes the
          workloads.'
        - application, apply, tenant_applications - with ``wait`` and auto-sync, the
          task starts a sync for changed sources that auto-sync passes over, which
          runs their hooks. Drop ``wait`` to avoid that.
        - application, apply, tenant_applications - with ``wait``, a change fails
          if a sync window is closed or if an ApplicationSet or a parent undoes it.
          Make the change in its owner, or drop ``wait``.
        - application, tenant_applications, rollout - an empty ``revision`` or ``project``
          is an error. Write ``HEAD`` or ``default``.
        - application_info - ``revision`` and ``revisions`` are now the commits that
          were deployed, and are empty for an Application that runs none. They were
          those of the last comparison, which may never have reached the cluster.
          A playbook that wants those reads ``compared_revision`` and ``compared_revisions``.
        - application_sync - ``prune`` also deletes leftovers with ``IgnoreExtraneous``,
          as ``argocd app sync --prune`` does. Give those that must stay ``Prune=false``.
        - application_sync - a commit that was never synced is synced even if the
          Application is Synced, so that its hooks run. A wait for a ``revision``,
          or for changed sources, fails if known hooks have not run for it. Set ``when_synced``
          to ``skip`` to go by the sync status alone.
        - 'applicationset, apply - an edit that makes a set delete Applications with
          their workloads fails and lists them. Where that is meant, add ``cascade:
          true``, and ``max_deletions`` for more than five.'
        - applicationset, cluster, repository, uninstall - the list of names that
          was returned as ``applications`` is ``application_names``, since ``applications``
          is a list of maps in other modules. Read the new name.
        - apply - folders and globs skip hidden files, and a glob such as ``apps/*``
          reads only ``.yaml``, ``.yml`` and ``.json`` files, in any case. Name other
          files in ``src``, or state their ending in the glob.
        - apply - with ``exclusive``, the task fails instead of deleting while a file
          or folder of ``src`` is empty, or while a file that is not read, such as
          one in a subfolder, still holds the object. To delete an object, remove
          its file.
        - apply, restore, upstream_install - a repeated top-level key is an error.
          Put ``---`` between the documents, or keep one of the keys.
        - apply, tenant_applications - ``max_deletions`` counts, and ``deleted`` lists,
          the Applications that go with a set or an app of apps. Raise ``max_deletions``
          where a task removes large ones.
        - backup - a replaced backup stays beside the new one, under its name and
          a date. Set ``keep`` to limit their number.
        - backup - the folder of ``dest`` must exist. Mount its volume, or create
          it first.
        - backup - the task fails rather than replace another instance's file, or
          replace any file with the backup of an empty or half-restored instance.
          Give each instance its own ``dest``, and keep the file ``.NAME.json`` beside
          it.
        - backup - under an operator, the task fails if it may not list NotificationsConfigurations.
          Grant that right.
        - backup, restore - both need ``list`` on Deployments and StatefulSets in
          the instance's namespace, and ``restore`` also ``get`` and ``patch``. Add
          these rights to their Roles, as in ``docs/reference/rights.md``.
        - 'cluster - ``allow_in_use`` does not cover what a set deletes because of
          a new name, label or annotation. Add ``cascade: true``, and ``max_deletions``
          for more than five. The names are returned in ``would_delete``, and the
          refusal stops all items of ``each``.'
        - 'cluster - ``rotate: always`` revokes a token that ``argocd cluster add``
          issued. If another hub uses the same token, give that hub its own first,
          with ``token_ttl`` or ``system_namespace``.'
        - cluster - a kubeconfig's ``insecure-skip-tls-verify`` does not reach Argo
          CD. To register a new cluster from such a file, set ``credentials.ca_cert``
          or ``credentials.validate_certs``. Clusters that were registered from one
          stay unchecked until you give ``credentials.ca_cert``.
        - cluster - widening ``namespaces`` of an account that the module manages
          fails without ``target``. Add it, so that the rights are granted too.
        - diagnosis_info - ``report`` needs the Python library ``Jinja2``, which comes
          with Ansible. If the task runs on another host or under another Python,
          run ``pip install Jinja2`` there.
        - doctor - an account's expired API token is an error. Renew or revoke it
          with ``token``, or put ``token-expired`` in ``ignore``.
        - export_job - for an instance without Applications, a new export to a bucket
          or to an existing volume is refused, since it would overwrite the last one.
          Restore first, or set ``overwrite``.
        - extra_config - a setting that the instance would never read is an error.
          These are ``dex.config`` without ``spec.sso`` under an operator or beside
          an ``oidc.config``, repositories in ``argocd-cm`` on Argo CD 3, and timeouts
          that the operator does not pass on. Use the option that the error names.
        - extra_config - a task that changes a setting which Argo CD reads only at
          its start restarts it. Set ``restart=false`` to restart it yourself.
        - extra_config, instance - a flag given as the text ``True``, ``False``, ``1``
          or ``0`` is stored as ``true`` or ``false``, and a duration in a form that
          Argo CD reads, so both take effect. Run with ``--check --diff`` first, and
          remove those that should stay without effect.
        - extra_config, instance - a key that belongs in another ConfigMap or Secret,
          such as ``application.namespaces``, is an error, and so is a value that
          Argo CD cannot read. Move the key to the place that the error names, and
          remove the stored one with ``null``.
        - extra_config, instance - a reference to a key that ``sso_secrets`` and the
          stored Secret lack is an error. Correct its name.
        - instance - ``dex.config`` in ``spec.extraConfig`` is refused unless ``spec.sso``
          runs Dex. Move it to ``spec.sso.dex.config``.
        - instance - ``null`` for ``resources`` of Red Hat's default instance is an
          error, since the operator puts them back. State the values, or leave the
          field out.
        - instance - a certificate or key in ``tls_secrets`` that is damaged or has
          a passphrase is an error, and the check needs the Python library ``cryptography``.
          Give the whole certificate, and one key without a passphrase.
        - instance - a field that leaves ``spec.rbac`` is set to ``""``, so that its
          rules end. State the field to keep its value.
        - 'repository - ``credentials: {}`` fails where it would erase a login, since
          Ansible also sends it when every value is ``omit``. Use ``remove_credentials:
          true``.'
        - repository - a new Git template whose URL ends with the host's name is refused,
          since Argo CD would send its login to other hosts too. End the URL with
          ``/``.
        - 'repository - removing a repository, a template or a login that Applications
          or Git generators use needs ``allow_in_use: true``. To check that, grant
          the user ``list`` on Applications, ApplicationSets, Deployments and StatefulSets.'
        - restore - ``created`` and ``updated`` are lists of names, as in ``apply``.
          For the numbers, write ``created | length`` and ``updated | length``.
        - restore - credentials in the cluster stay, and tokens that were revoked
          since the backup stay revoked. Set ``replace_credentials`` to get the backup's.
        - restore - the task fails first if a restored ApplicationSet would delete
          Applications with their workloads, or more than ``max_deletions``. Set ``cascade``
          to accept that.
        - restore - the task fails first if nobody could log in afterwards, and at
          its end if the instance ignores a namespace that Applications were restored
          to. Follow the message.
        - restore - the task restarts the workloads whose command parameters change,
          and waits until the instance runs. Set ``wait`` to false to skip the last
          wait.
        - rollout - ``reverted`` lists only Applications that went back to an earlier
          release. Read the others from ``not_reverted``.
        - rollout - a closed sync window on any cluster that the run would deploy
          to fails before the first write. Run the waves one at a time if their windows
          open at different times.
        - rollout - a gate without tasks, or with ``meta`` that ends the play, host,
          batch or role, is refused. Drop the gate, or use ``fail`` and ``when``.
        - rollout - a revert deletes the resources that the wave created, also without
          ``prune``. It keeps and names those that hold data or were there before,
          also with ``prune``. Give a resource the sync option ``Prune=false`` to
          keep it.
        - rollout - a run that includes the first wave starts a new round when a source
          has moved, also after an interrupted run or a lone canary, so that a withdrawn
          commit goes no further. To go on with the pinned commits, run the later
          waves with ``argocd_rollout_wave``.
        - rollout - an Application with ``sourceHydrator`` fails the plan. Name the
          hydrated branch and folder as its source.
        - 'rollout - auto-sync on a revision that may move fails the plan. Set ``auto_sync:
          false``, or name a commit, a version tag or ``refs/tags/NAME``.'
        - rollout - rounds are stored in format 2. Stored rounds are migrated, and
          release 1 cannot read them afterwards, so upgrade all machines that run
          one rollout together.
        - rollout_step - the module is private to the role ``rollout``, and its options
          and results may change in any release. In your own tasks, use the role or
          ``rollout_wave``.
        - rollout_wave - the list of names that was returned as ``clusters`` is ``cluster_names``,
          since ``clusters`` is a list of maps in ``cluster_info``. Read the new name.
          A gate's ``argocd_wave.clusters`` stays.
        - 'subscription - ``approval: automatic`` upgrades a pinned operator to the
          channel''s newest version, also while a plan waits. Remove the option to
          keep the pin.'
        - subscription - a ``version`` that the channel skips fails before any write.
          Set the channel or version that the message names.
        - subscription - a change of channel, catalog or approval deletes the InstallPlan
          that waits. Grant the user ``list`` and ``delete`` on InstallPlans.
        - 'subscription, subscription_env - a ``valueFrom`` that names an absent Secret,
          ConfigMap or key is an error. Create it first, or add ``optional: true``.'
        - subscription, subscription_env - both refuse an operator that OLM v1 installed.
          Leave the task out.
        - 'tenant_applications - ``exclusive`` needs ``owner``. Add ``owner: tenants``
          to keep managing the same Applications.'
        - upstream_install - a change of release fails before any write if Argo CD's
          upgrade notes say that it breaks something in this instance. Fix what the
          error lists, or name its ids in ``accept_changes``. The check needs ``list``
          on Applications, ApplicationSets and AppProjects.
        - 'upstream_install, subscription - refuse a namespace whose Argo CD was installed
          in another way, in place of adding a second one. Use the method of that
          install, or ``method: existing``.'
        - user_rbac - ``match_mode=regex`` is an error together with ``admin_groups``,
          ``role:admin`` or ``role:readonly``, which give no right in that mode. Use
          ``glob``, or define roles of your own.
        - user_rbac - a ``deny`` line that has no effect is an error. Correct the
          line as the error says, or remove it.
      bugfixes:
        - A credential plugin that fails while the output is a terminal gives its
          own message.
        - AWX example - ``configure.yml`` has AWX fetch the project on every run,
          so it recovers from a failed first fetch.
        - AWX example - ``configure.yml`` no longer fails with a 404 at the workflow's
          approvals. Run it again to get the missing links and the schedules.
        - AWX example - ``vault_kubeconfig`` is needed only if ``awx_credentials``
          names ``Fleet kubeconfig``.
        - AWX example - a job fails if Ansible read the answer for ``release``, ``backup_name``
          or ``argocd_rollout_wave`` as a number, a date or a boolean. With ansible-core
          2.19, the release ``1.10`` became ``1.1``, and the wave ``0`` ran all waves.
          Copy ``examples/awx/project/load.yml`` into your project to get the check.
        - AWX example - a second run of ``configure.yml`` changes nothing, and ``--check``
          then reports no change.
        - AWX example - waves can swap places in ``awx_waves``.
        - An error in the connection of a ``target`` names the target and its context.
        - Globs with many wildcards, and thousands of SSH host keys, take time in
          proportion to their size.
        - Helm values of any size that the API server stores can be applied. A ``gitops.argocd/fields``
          annotation of more than 32 KiB is compressed on the next run.
        - Masking leaves names, labels, URLs and paths whole. The inventory groups
          by labels such as ``enable-external-secret``.
        - Masking takes time in proportion to the output, however many secrets a task
          has.
        - The limit on YAML aliases counts bytes too, so a small file cannot take
          gigabytes of memory.
        - The role for CI in the manual has ``get``, without which it cannot sync.
        - The variables ``SSL_CERT_FILE``, ``SSL_CERT_DIR`` and ``TMPDIR`` of a task's
          ``environment`` apply to connections in process too.
        - application - ``auto_sync`` false under the strategy ``merge`` keeps ``prune``
          and ``selfHeal``, from Argo CD 3.1.
        - application - a ``retry`` with the limit 0 is written under the strategy
          ``merge``.
        - application_sync - ``recursive`` follows all Applications of a set, also
          beyond the 5,000 that its status lists.
        - application_sync - ``revisions`` holds for a source with ``ref`` on Argo
          CD 2.14 to 3.1.
        - application_sync - a leftover with ``Prune=false`` is named, and does not
          fail a sync with ``prune``.
        - application_sync - a request that Argo CD's controller overlooked is repeated.
        - application_sync - a user who lacks a right gets no advice about the controller's
          rights.
        - application_sync - a wait follows the source hydrator, and fails if the
          hydration does.
        - application_sync - the sync windows of global projects count, and an operation
          that a window holds is withdrawn.
        - 'applicationset, apply - ``cascade: false`` keeps all Applications of a
          set that has a ``deletionOrder``.'
        - apply, tenant_applications - ``exclusive`` leaves a copy alone that took
          the owner's labels along.
        - apply, tenant_applications - ``exclusive`` refuses an owner that is the
          name of a rollout.
        - backup - saves the Secrets and ConfigMaps that the instance, its workloads,
          its settings and its ApplicationSets refer to.
        - backup, uninstall - find Applications and sets in the namespaces that a
          controller gets from its flags or environment.
        - cluster - a route that needs no CA, such as a tunnel, leaves the stored
          CA as it is.
        - cluster - the stale one of two Secrets with one name can be removed while
          Applications use the name.
        - diagnosis_info - finds a repository Secret whose key has CRLF line ends
          or is damaged, and settings that Argo CD misreads.
        - diagnosis_info and failed syncs - a refused login, an unreadable SSH key
          or a dead cluster token is named as such, and a message that is not understood
          gets no advice.
        - extra_config - restart the workloads of a chart that was installed with
          ``nameOverride``.
        - 'instance - ``strategy: replace`` keeps the ``resources`` of Red Hat''s
          default instance, so a second run changes nothing.'
        - instance, extra_config - a wait names the cause when no operator runs, and
          does not fail on a write conflict of the operator's own.
        - project - a sync window's schedule may start with ``CRON_TZ=`` or ``TZ=``.
        - repository - ``credentials`` whose values are all ``null`` leave the stored
          login as it is.
        - repository - a login that the running Argo CD would ignore is refused before
          it replaces one that works.
        - repository, cluster - a private key with swapped lines, and a client certificate
          with another key, are refused.
        - restore - ApplicationSets are paused while clusters change, so that none
          deletes Applications in between.
        - restore - keep the target's addresses between components and its Helm release,
          when the backup came from another.
        - restore - the tokens of ``spec.localUsers`` work afterwards.
        - restore - under an operator, an upstream backup gets its Dex, its ApplicationSet
          controller, its notifications and its command parameters.
        - 'rollout - ``on_failure: revert`` works with a spec that is too large for
          an annotation.'
        - rollout - a commit that changes only a hook is synced, and a spec that an
          ApplicationSet or a parent undoes fails.
        - rollout - a gate with bad YAML or an unknown module fails before any write,
          and an unreachable host fails the gate.
        - rollout - a sync that an earlier round left running is stopped, so that
          it neither blocks the fix nor prunes for a withdrawn commit.
        - rollout - an Application without history is reverted to the commit that
          it last synced or matched.
        - rollout - one repository under several forms of its URL has one pinned commit.
        - subscription - a failed plan, a deleted CSV and a bundle that cannot be
          pulled end the task with their cause.
        - subscription - a new Subscription waits until the operator has deleted the
          default instance, and has changed the ClusterRoles.
        - subscription - a new ``catalog_image`` is checked by its own content.
        - subscription - an upgrade over several versions arrives, and the task ends
          only when the old CSV is gone and the new one stays up.
        - subscription - no plan of an earlier channel, catalog or pin is approved.
        - subscription, subscription_env - Red Hat's default instance is not enabled
          beside another instance in its namespace.
        - subscription_env - removing a proxy variable succeeds when OLM injects the
          same value from the cluster's Proxy.
        - trust - certificates that another tool stored with other line ends are not
          written again.
        - 'uninstall - ``cascade: true`` deletes projects, clusters and the Applications
          that deploy them last.'
        - uninstall - remove a Helm release whole, with its revisions.
        - upstream_install - an upgrade keeps a core install without a server, and
          keeps the source hydrator.
        - user_rbac - a long line takes linear time, and ``admin_groups`` finds its
          block in a policy with CRLF line ends.
        - user_rbac, diagnosis_info - lines without effect are found for every resource,
          action, object pattern and role.
      major_changes:
        - The module, role and playbook ``freeze`` stop syncs in a cluster, a project
          or the whole fleet, with a reason and an optional end. The collection's
          own syncs, rollouts and changes of those Applications then fail, and quote
          the reason.
        - The module, role and playbook ``rollback`` take a rollout back to the good
          release before the live one, and hold it there until there is a new release.
          A rollout keeps its last ten releases, starting with the round that has
          passed when you upgrade. ``rollout_info`` lists them.
        - rollout - ``existing`` takes Applications that an ApplicationSet, a parent
          or a person made through the waves, without writing their specs.
        - site - with ``argocd_owner`` it marks what it writes, and with ``argocd_exclusive``
          it removes the objects, accounts, keys and labels that have left the file.
          ``argocd_cascade``, ``argocd_max_deletions`` and ``argocd_adopt`` give consent.
      minor_changes:
        - A failed task no longer repeats its message in ``errors`` and ``each``.
          ``errors`` stays whole in a task of your own that has ``register`` or a
          ``rescue``.
        - A failed wait names the unhealthy resources on Argo CD 3 too, if the task
          can reach Argo CD's server.
        - A playbook that lacks a variable, such as one of a vault, names it and the
          next step, and does not quote the values around it.
        - A wait for a workload names the reason of a pod that is stuck, if the user
          may list Pods.
        - Every module reports all wrong names, types and choices of an item at once.
        - Files are also read in UTF-32, and in UTF-16 without a byte-order mark.
        - In check mode, a task sees what earlier tasks of the run would have created,
          changed or deleted.
        - The AWX example has job templates with surveys for ``status``, ``freeze``
          and ``rollback``, and a nightly status.
        - The Python library ``cryptography``, which comes with ansible-core, is needed
          to check keys.
        - The manual is ordered by task. Guides are in ``docs/guides/`` and look-up
          pages in ``docs/reference/``, such as ``docs/reference/rights.md``. Each
          module's corner cases are in the notes that ``ansible-doc`` shows.
        - The playbook and role ``export`` write a live instance as a ``fleet.yml``,
          with which ``site`` changes nothing.
        - The playbook and role ``preview`` show that for a whole ``fleet.yml``, and
          write Markdown or HTML.
        - The playbook and role ``status``, on the module ``status_info``, show what
          runs where, as a table, as data for later AWX nodes and as an HTML page.
          With ``fail_on_drift`` they fail a nightly job.
        - The playbooks print less and start sooner. Findings, previews and the results
          of ``backup``, ``restore``, ``export`` and ``uninstall`` are plain text.
          With several hosts, those whose variables ask for different tasks take them
          one after the other.
        - The roles ``uninstall`` and ``restore`` print the cluster's address.
        - The variable ``argocd_strategy`` sets the ``strategy`` of the projects,
          Applications and ApplicationSets that state none.
        - The variable ``argocd_tokens`` issues, renews and revokes API tokens. ``doctor``
          warns when an account's token expires.
        - '``ansible-doc -t role`` lists the keys of each variable, and each module''s
          reference tells its own options from those of the connection.'
        - '``diagnosis_info`` offers no task that opens ``kube-*``, ``openshift``
          or ``openshift-*`` namespaces, or that adds Argo CD''s own namespace to
          a project''s destinations.'
        - '``preflight`` without ``variables`` needs no vault. It names each encrypted
          or undefined value in a warning, and checks the rest. ``site`` and the roles
          still fail on such a value before any write. It reports every mistake of
          an item that does not follow from another.'
        - application, apply, tenant_applications, applicationset - a task that changes
          an Application or a set reads its project first, to see whether it is frozen.
          A user who may not read projects goes on as before.
        - 'application_sync - ``action: rollback`` now works under auto-sync, where
          it used to fail. It holds auto-sync until there is a new release, which
          needs ``get`` and ``patch`` on the AppProject. ``end_hold`` ends the hold
          sooner.'
        - application_sync, rollout - ``--check --diff`` shows the resources that
          would be created, changed and pruned, as Argo CD's server renders them.
        - applicationset, apply - check mode lists the Applications that an edit of
          a set would add and change.
        - apply - reads what the argocd CLI prints with ``-o yaml``, and warns of
          a key repeated inside a manifest.
        - diagnosis_info - checks an instance against Argo CD's upgrade notes up to
          3.5 (``upgrade-breaks``, ``setting-deprecated``). ``version`` states the
          release where the image does not tell.
        - diagnosis_info - the finding ``setting-contested`` reports a setting that
          two owners give different values.
        - extra_config - the error for a command parameter or a key of the notifications
          names the module that sets it.
        - 'install role - ``method: helm`` installs or takes over a Helm release.
          Settings whose keys the chart renders become its values.'
        - 'instance_info - report a Helm release as ``method: helm``, with ``release``
          and ``chart``.'
        - instance_info - reports an operator that OLM v1 installed.
        - restore, upstream_install - both read a ``List`` of any kind and a bare
          list of objects, as ``apply`` does.
        - rollout - ``analysis`` on a wave judges each cluster by a Prometheus query
          during the soak. Prometheus is reached at a URL with a bearer token, as
          on OpenShift, or through a Service on the hub or in each cluster. No data,
          NaN and an unreachable Prometheus do not pass. See ``docs/guides/metric-gates.md``.
        - 'rollout - ``argocd_rollout`` may be a list, and ``argocd_rollout_name``
          picks one. An Application takes ``depends_on`` and ``state: absent``, and
          a wave takes ``percent``.'
        - rollout - a wave that is Suspended or waits for a prune's confirmation fails
          at once and is not reverted. ``accept_suspended`` and ``confirm_deletion``
          let it go on.
        - rollout - the closing table and its rows have each Application's ``outcome``
          and ``revision``. The rollout keeps its history in further Leases beside
          its lock, with the rights that it had.
        - upstream_install - the variant ``core`` and the option ``hydrator``.
      release_summary: Safe by default, with previews, the takeover of a running Argo
        CD, metric gates, rollback, freeze and status. Nothing is deleted unasked,
        a wait proves what is live, secrets are masked by structure, and no backup
        replaces another. Run your playbooks once with ``--check --diff``, and read
        the breaking changes.
      security_fixes:
        - A value that is masked anywhere is also masked in messages, progress lines
          and the doctor's report. Argo CD quotes Helm parameters when a chart does
          not render, so rotate those that reached a job's log.
        - Helm values are masked by their structure, also as text, and so are environment
          entries, arguments, headers, connection strings and the queries of URLs.
        - No error quotes ``client_key``, or a key that stands in the place of a path.
        - cluster - a failed registration removes the account, rights and token that
          it created.
        - 'cluster - a token with ``token_ttl`` is revoked when it is replaced. One
          that an earlier version issued lasts until it ends, and ``rotate: always``
          says so.'
        - cluster - registering a cluster again, or with a second hub, does not bring
          a revoked token back to life.
    fragments:
      - 0-summary.yml
      - analysis.yml
      - awx.yml
      - backup.yml
      - clusters.yml
      - deletion.yml
      - doctor.yml
      - exclusive.yml
      - export.yml
      - freeze.yml
      - helm.yml
      - inputs.yml
      - installation.yml
      - manual.yml
      - masking.yml
      - olm.yml
      - output.yml
      - owners.yml
      - previews.yml
      - restore.yml
      - rollout.yml
      - rollouts.yml
      - settings.yml
      - settings.yml
      - site.yml
      - status.yml
      - sync.yml
      - upgrade-steps.yml
      - waves.yml
    modules:
      - description: Set keys of argocd\-cmd\-params\-cm
        name: cmd_params
        namespace: ''
      - description: Write a live instance as a fleet.yml
        name: export
        namespace: ''
      - description: Stop syncs in a cluster, a project or the whole fleet
        name: freeze
        namespace: ''
      - description: Install or upgrade Argo CD as a Helm release
        name: helm_install
        namespace: ''
      - description: Configure notifications
        name: notifications
        namespace: ''
      - description: Compare a file with what its owner wrote (private)
        name: ownership
        namespace: ''
      - description: Show the resources that a sync would create, change or prune
        name: preview_info
        namespace: ''
      - description: Take a rollout back to a release that passed, and hold it there
        name: rollback
        namespace: ''
      - description: Show a rollout's waves and its history of releases
        name: rollout_info
        namespace: ''
      - description: Show what runs where, and what has drifted
        name: status_info
        namespace: ''
      - description: Issue, renew and revoke API tokens of Argo CD
        name: token
        namespace: ''
    objects:
      role:
        - description: Write a live instance as a fleet.yml
          name: export
          namespace: null
        - description: Stop syncs in a cluster, a project or the whole fleet, or thaw
            them
          name: freeze
          namespace: null
        - description: Show the resources that a sync would create, change or prune
          name: preview
          namespace: null
        - description: Take a rollout back to a release that passed
          name: rollback
          namespace: null
        - description: Show what runs where
          name: status
          namespace: null
    plugins:
      filter:
        - description: A variable's items, with its owner's marks and removals (private)
          name: amended
          namespace: null
        - description: The settings variables, as the option :literal:`settings` of
            helm\_install
          name: chart_settings
          namespace: null
        - description: The rollouts that a run takes, each with the run's flags (private)
          name: chosen_rollouts
          namespace: null
        - description: The items of a list that are to be present, or absent
          name: in_state
          namespace: null
      lookup:
        - description: The hosts that the collection's playbooks run on
          name: hosts
          namespace: null
        - description: Read a gate for the role rollout
          name: rollout_gate
          namespace: null
    release_date: '2026-12-31'

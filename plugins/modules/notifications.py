#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: notifications
short_description: Configure notifications
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Writes the named entries of argocd-notifications-cm and of its Secret, and leaves the others.
  - Under an operator it sets C(spec.notifications.enabled), and writes to the NotificationsConfiguration.
  - A reference that would lead nowhere fails before any write. One that did so before only warns.
  - O(state=absent) removes the named entries, whatever their values.
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(services), O(templates),
    O(triggers), O(subscriptions), O(default_triggers), O(template_context), O(secrets), O(each). The others are the
    connection's.
notes:
  - B(Keys.) The options become C(service.TYPE.NAME), C(template.NAME), C(trigger.NAME), C(context), C(subscriptions)
    and C(defaultTriggers). An entry may also be YAML text, as in the chart's values. A stored entry that means the same
    in another spelling is left alone.
  - B(Checks.) Argo CD reports a broken entry only in its log, and one that does not parse stops all notifications. So
    the task checks stored and stated entries together. It refuses a missing template, trigger, service or secret, and
    the removal of one that is still used, also by an annotation. It refuses a wrong type, an unknown type of service,
    two services with one name, and a misspelt field of a trigger, of a subscription or at the top of a template.
  - B(Templates.) Unclosed braces, quotes and brackets, a missing C(end), a Jinja variable, and C(=) in place of C(==)
    are errors. The task does not compile templates and conditions, so an unknown function passes.
    C(argocd admin notifications) tries them out. Without C(!unsafe), Ansible mostly fails with C(unexpected '.').
  - B(Secrets.) C($NAME) ends at a dot, so write names with a hyphen or an underscore. A template reads one as
    C(.secrets.NAME). If another program fills C(argocd-notifications-secret), it must do so before the task refers to a
    key. A token or password in a service itself is masked, and gets a warning.
  - B(Recipients.) C(SERVICE) is the service's name, or its type if it has none, as in C(slack:platform).
  - B(Installs.) Under an operator, the task waits for the ConfigMap and the controller, and the eight stock triggers,
    such as C(on-deployed), can be used at once. Manifests and the chart have no stock triggers, and need no restart.
    Without a controller, as in the core install, the task fails if it would store something new. Otherwise it warns, as
    it does for a controller without replicas and a namespace without workloads.
  - B(Disabling.) The task never disables notifications. If you do so with M(gitops.argocd.instance), the operator
    deletes the configuration and the Secret.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from NotificationsOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  state:
    description: Whether it should exist. Removing what is absent succeeds.
    type: str
    choices:
      - present
      - absent
    default: present
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  services:
    description:
      - Where messages go. A key is a type, such as C(slack), or a type and a name, such
        as C(webhook.ci).
      - A value has the service's own fields, in which C($NAME) stands for a key of O(secrets).
        V(null) removes one.
    type: dict
  templates:
    description:
      - What messages say, by name. A value has C(message), and fields for each type of
        service. V(null) removes one.
      - Mark text that holds Go's double braces with C(!unsafe), or Ansible takes it for
        Jinja and fails.
    type: dict
  triggers:
    description: When messages are sent, by name. A value is a list of conditions, each
      with C(when), C(send), and optionally C(oncePer) and C(description). V(null) removes
      one.
    type: dict
  subscriptions:
    description:
      - Who hears of all Applications. An item has C(recipients), as C(SERVICE) or C(SERVICE:RECIPIENT),
        and optionally C(triggers) and a label C(selector).
      - The list replaces the stored one, so V([]) removes all. O(state=absent) removes
        the listed items.
    type: list
    elements: dict
  default_triggers:
    description: The triggers of a subscription that names none. The list is handled as
      that of O(subscriptions) is.
    type: list
    elements: str
  template_context:
    description: Values that templates read as C(.context.NAME), such as C(argocdUrl).
      V(null) removes one.
    type: dict
  secrets:
    description: Keys of the notifications' Secret. V(null) removes one.
    type: dict
"""

EXAMPLES = r"""
- name: Tell Slack of failed syncs
  gitops.argocd.notifications:
    secrets:
      slack-token: "{{ vault_slack_token }}"
    services:
      slack:
        token: $slack-token
    templates:
      sync-failed:
        message: !unsafe "{{.app.metadata.name}} failed to sync: {{.app.status.operationState.message}}"
    triggers:
      on-sync-failed:
        - when: app.status.operationState != nil and app.status.operationState.phase in ['Error', 'Failed']
          send: [sync-failed]
    subscriptions:
      - recipients: ["slack:platform"]
        triggers: [on-sync-failed]
"""

RETURN = r"""
changed_keys:
  description: The keys of argocd-notifications-cm that changed, such as C(service.slack).
  returned: success
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.settings.notifications import (
    NotificationsOptions,
    check_notifications,
    ensure_notifications,
)
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=NotificationsOptions,
    check=check_notifications,
    logic=ensure_notifications,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()

# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: chart_settings
short_description: The settings variables, as the option C(settings) of helm_install
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - The role C(install) uses it, so that a setting whose key the chart renders becomes one of the release's values.
  - Accounts' passwords, C(sso_secrets) and the notifications' C(secrets) are left out.
options:
  _input:
    description:
      - Any of C(argocd_extra_config), C(argocd_cmd_params), C(argocd_notifications), C(argocd_user_rbac),
        C(argocd_accounts) and C(argocd_trust), by name.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Install, and let the release keep the RBAC settings
  gitops.argocd.helm_install:
    version: 10.1.1
    settings: "{{ dict(argocd_user_rbac=argocd_user_rbac) | gitops.argocd.chart_settings }}"
  vars:
    argocd_user_rbac: {admin_groups: [platform]}
"""

RETURN = r"""
_value:
  description: For O(gitops.argocd.helm_install#module:settings).
  type: dict
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._base.errors import InvalidInput, suggestion
from ..module_utils._base.fields import Object, stated
from ..module_utils._features.access.user_rbac import _scopes_text
from ..module_utils._features.install.chart_values import GPG_MAP, NOTIFICATIONS_MAP, TLS_MAP
from ..module_utils._features.repositories.trust import _certificates, _keys
from ..module_utils._model.kinds import PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from ..module_utils._model.operator_settings import RBAC_FIELDS
from ..module_utils._model.tokens import key_prefix
from ..module_utils._model.trust import DEFAULT_HOSTS, armour
from ..module_utils._task.masking import Masker, secrets_in
from ..module_utils._task.validation import validate_task
from ..plugin_utils._plain import plain
from ..plugin_utils._variables import BARE, LISTS, MAPS, load_module

# The checks of these modules return the keys that they set.
_CHECKED = {"extra_config": SETTINGS_MAP, "cmd_params": PARAMETERS_MAP, "notifications": NOTIFICATIONS_MAP}
_MODULES = {
    variable: module
    for variable, module in {**MAPS, **LISTS}.items()
    if module in (*_CHECKED, "user_rbac", "account", "trust")
}


def chart_settings(variables: Any) -> Object:
    secrets: set[str] = set()
    maps: dict[str, Object] = defaultdict(dict)
    settings: Object = {}
    try:
        for module, options in _items(plain(variables, secrets), secrets):
            is_removal = getattr(options, "state", None) == "absent"
            if module in _CHECKED:
                maps[_CHECKED[module]].update(load_module(module).check(options))  # type: ignore[arg-type,misc]
            if module == "notifications" and options.template_context:
                context = options.template_context
                settings["template_context"] = dict.fromkeys(context) if is_removal else context
            elif module == "account":
                maps[SETTINGS_MAP].update(_account_keys(options, is_removal))
            elif module == "user_rbac":
                texts = (options.policy, options.default_policy, _scopes_text(options.scopes), options.match_mode)
                maps[RBAC_MAP].update(stated(**dict(zip(RBAC_FIELDS, texts, strict=True))))
                settings.update(stated(admin_groups=options.admin_groups))
            elif module == "trust":
                maps.update(_trusted_keys(options))
                lines, defaults = options.ssh_known_hosts or [], [] if options.keep_default_hosts else [*DEFAULT_HOSTS]
                settings["known_hosts"] = [] if is_removal else lines
                settings["removed_hosts"] = [*lines, *defaults] if is_removal else defaults
    except InvalidInput as error:
        raise AnsibleFilterError(Masker(secrets).text(str(error))) from None
    # Ansible forgets that a text came from a vault once it has passed through a filter.
    shown = [str(text) for data in (*maps.values(), settings.get("template_context", {})) for text in data.values()]
    sensitive = sorted(secret for secret in secrets if any(secret in text for text in shown))
    return {"config_maps": dict(maps), **settings, "sensitive": sensitive}


def _items(variables: Any, secrets: set[str]) -> Iterator[tuple[str, Any]]:
    """Each module's name with its options, checked as that module checks them."""
    if not isinstance(variables, dict):
        raise InvalidInput("chart_settings takes a map from the names of variables to their values.")
    for name, value in variables.items():
        if name not in _MODULES:
            raise InvalidInput(f"{name} holds no settings. {suggestion(name, _MODULES)}")
        if value:
            module = load_module(_MODULES[name])
            is_bare = name in BARE and BARE[name] not in value
            items = value if name in LISTS else [{BARE[name]: value} if is_bare else value]
            secrets.update(secrets_in({"each": items}, module.argument_spec))
            yield from ((_MODULES[name], options) for options in validate_task(module, {"each": items})[1])


def _account_keys(options: Any, is_removal: bool) -> dict[str, str | None]:
    key, switch = f"accounts.{options.name}", f"{key_prefix(options.name)}.enabled"
    if is_removal:
        return {key: None, switch: None}
    keys: dict[str, str | None] = {} if options.enabled is None else {switch: str(options.enabled).lower()}
    if options.capabilities is not None:
        # admin can log in without being told so.
        capabilities = set(options.capabilities) - ({"login"} if options.name == "admin" else set())
        keys[key] = ", ".join(sorted(capabilities)) or None
    return keys


def _trusted_keys(options: Any) -> dict[str, Object]:
    is_removal = options.state == "absent"
    keys = _keys(options.gpg_keys or [], is_removal)
    return {
        TLS_MAP: _certificates(options.tls_certs or {}, is_removal),
        GPG_MAP: {key_id: packets and armour(packets) for key_id, packets in keys.items()},
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"chart_settings": chart_settings}

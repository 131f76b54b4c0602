"""The NotificationsConfiguration, and the ConfigMap that the operator makes of it."""

from __future__ import annotations

from ..api import Api
from .instance import Instance
from .objects import create_once, new, owner_reference

CONFIGURATION = "argoproj.io/v1alpha1/NotificationsConfiguration"
_LABEL = {"operator.argoproj.io/tracked-by": "argocd"}
TRACKED = "operator.argoproj.io/tracked-by=argocd"
_STOCK = (
    *("created", "deleted", "deployed", "health-degraded"),
    *("sync-failed", "sync-running", "sync-status-unknown", "sync-succeeded"),
)


def reconcile_notifications(instance: Instance) -> None:
    # The names are the real operator's, and the texts are made up.
    spec = {
        "templates": {f"template.app-{name}": f"message: '{{{{.app.metadata.name}}}}: {name}'" for name in _STOCK},
        "triggers": {f"trigger.on-{name}": f"- when: 'false'\n  send: [app-{name}]" for name in _STOCK},
    }
    configuration = new(CONFIGURATION, "default-notifications-configuration", instance.namespace, spec=spec)
    for obj in (configuration, instance.child("v1/Secret", "argocd-notifications-secret")):
        if instance.spec("notifications.enabled"):
            create_once(instance.api, obj)
        elif instance.api.get("Deployment", f"{instance.name}-notifications-controller", instance.namespace):
            instance.keep(obj, wanted=False)


def write_config_maps(api: Api) -> None:
    for configuration in api.list(CONFIGURATION):
        spec, namespace = configuration.get("spec", {}), configuration["metadata"]["namespace"]
        metadata = {"labels": _LABEL, "ownerReferences": [owner_reference(configuration)]}
        current = create_once(api, new("v1/ConfigMap", "argocd-notifications-cm", namespace, metadata=metadata))
        sections = ("triggers", "templates", "services", "subscriptions")
        data = {key: text for section in sections for key, text in spec.get(section, {}).items()}
        if spec.get("context"):
            data["context"] = "".join(f"{key}: {value}\n" for key, value in spec["context"].items())
        stored = current.get("data", {})
        # With a context, the real operator overlooks keys that are only left over.
        if not data.items() <= stored.items() or (data != stored and "context" not in data):
            api.replace({**current, "data": data})

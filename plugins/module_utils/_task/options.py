"""Options as typed objects. The argument specs, the modules' docs and the schema all come from these declarations."""
# `option` is called in dataclasses, which pylint cannot see. It also misses a name that only a cast uses.
# pylint: disable=invalid-field-call,unused-import

from __future__ import annotations

import types
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from .._base.fields import Object

Spec = dict[str, dict[str, Any]]
T = TypeVar("T", bound="Options")

_TYPES = {str: "str", int: "int", float: "float", bool: "bool", dict: "dict", Any: "raw"}


def option(
    *description: str,
    default: Any = None,
    required: bool = False,
    no_log: bool | None = None,
    aliases: tuple[str, ...] = (),
    meanings: Mapping[str, str] | None = None,
    added: str | None = None,
) -> Any:
    """`description` is paragraphs in Ansible's markup, and `meanings` describes the choices of a Literal."""
    traits = {"default": default, "required": required or None, "no_log": no_log, "aliases": list(aliases) or None}
    spec = {key: value for key, value in traits.items() if value is not None}
    metadata = {"spec": spec, "description": description, "meanings": meanings, "added": added}
    if isinstance(default, list):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=MISSING if required else default, metadata=metadata)


# Without a repr, since options hold secrets.
@dataclass(frozen=True, kw_only=True, repr=False)
class Options:
    """A field's type may be another such class, or `Annotated[Object, ThatClass]` to get its options as a map."""

    # Keywords of Ansible's argument validation, such as mutually_exclusive.
    constraints: ClassVar[Mapping[str, Any]] = {}


@dataclass(frozen=True)
class Form:
    """What an option's annotation says."""

    kind: str
    is_list: bool = False
    choices: tuple[str, ...] = ()
    options: type[Options] | None = None
    as_map: bool = False


def _forms_of(declared: type[Options]) -> dict[str, Form]:
    hints = get_type_hints(declared, include_extras=True)
    return {one.name: _form(hints[one.name]) for one in fields(declared)}


def _form(hint: Any, is_list: bool = False) -> Form:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType, list):
        return _form(arguments[0], is_list or origin is list)
    if origin is Literal:
        return Form("str", is_list, choices=arguments)
    if origin is Annotated:
        return Form("dict", is_list, options=arguments[1], as_map=True)
    if (origin or hint) in _TYPES:
        return Form(_TYPES[origin or hint], is_list)
    return Form("dict", is_list, options=hint)


def _spec_of(declared: type[Options]) -> Spec:
    """Ansible's argument spec."""
    spec: Spec = {}
    for one in fields(declared):
        form = forms_of(declared)[one.name]
        entry: Object = {"type": "list", "elements": form.kind} if form.is_list else {"type": form.kind}
        if form.choices:
            entry["choices"] = list(form.choices)
        if form.options:
            entry |= {"options": spec_of(form.options), **form.options.constraints}
        spec[one.name] = entry | one.metadata["spec"]
    return spec


# mypy takes a dataclass's class for unhashable.
forms_of = cast("Callable[[type[Options]], dict[str, Form]]", cache(_forms_of))
spec_of = cast("Callable[[type[Options]], Spec]", cache(_spec_of))


def build(declared: type[T], validated: Mapping[str, Any]) -> T:
    """Takes the keys that `declared` has. One that is missing or null gets its default. A part may be built already."""
    values = {}
    for name, form in forms_of(declared).items():
        if (value := validated.get(name)) is None:
            continue
        if form.options and not form.as_map and not isinstance(value, Options):
            value = [build(form.options, item) for item in value] if form.is_list else build(form.options, value)
        values[name] = value
    return declared(**values)


@dataclass(frozen=True, kw_only=True, repr=False)
class Connection(Options):
    kubeconfig: Any = option(
        "A kubeconfig file, several joined by C(:), or a kubeconfig as a map or as text.",
        "Falls back to E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG) and C(~/.kube/config).",
    )
    context: str | None = option(
        "The kubeconfig's context to use. Falls back to E(K8S_AUTH_CONTEXT), then to the current context."
    )
    host: str | None = option(
        "The API server's URL. Alone, it takes nothing from any kubeconfig. Falls back to E(K8S_AUTH_HOST)."
    )
    api_key: str | None = option("A bearer token. Falls back to E(K8S_AUTH_API_KEY).", no_log=True)
    ca_cert: str | None = option(
        "The API server's CA, as a file or as PEM text. Falls back to E(K8S_AUTH_SSL_CA_CERT).",
        aliases=("ssl_ca_cert",),
    )
    validate_certs: bool | None = option(
        "Whether to verify the API server's certificate. Falls back to E(K8S_AUTH_VERIFY_SSL).", aliases=("verify_ssl",)
    )
    client_cert: str | None = option(
        "A client certificate, as a file or as PEM text. Falls back to E(K8S_AUTH_CERT_FILE).", aliases=("cert_file",)
    )
    client_key: str | None = option(
        "The client certificate's key, as a file or as PEM text. Falls back to E(K8S_AUTH_KEY_FILE).",
        no_log=False,
        aliases=("key_file",),
    )
    username: str | None = option(
        "Logs in to OpenShift as this user, and out again after the task. Falls back to E(K8S_AUTH_USERNAME)."
    )
    password: str | None = option(
        "The password for the OpenShift login. Falls back to E(K8S_AUTH_PASSWORD).", no_log=True
    )
    proxy: str | None = option(
        "A proxy for the task's own requests.",
        "Falls back to E(K8S_AUTH_PROXY), the context's C(proxy-url) and E(HTTPS_PROXY).",
    )
    no_proxy: str | None = option(
        "Hosts, domains and networks to reach directly, joined by commas. Falls back to E(K8S_AUTH_NO_PROXY)."
    )
    impersonate_user: str | None = option("A user to act as. Falls back to E(K8S_AUTH_IMPERSONATE_USER).")
    impersonate_groups: list[str] | None = option(
        "The groups of the impersonated user. Falls back to E(K8S_AUTH_IMPERSONATE_GROUPS)."
    )
    in_cluster: bool | None = option(
        "Use the credentials of the pod that runs the task. They are never used otherwise."
    )
    request_timeout: int | None = option(
        "Seconds to wait for one reply, and to keep retrying a server that is busy or restarting. 30 if omitted."
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class ItemList(Options):
    each: list[Object] | None = option(
        "Handles many objects in one task. An item takes this module's options, except those of the connection. The "
        "task's other options are the items' defaults. All items are checked before the first write.",
        "The task then returns C(each), with each item's C(name) and C(changed), and C(changed_names).",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Namespaced(Options):
    namespace: str | None = option(
        "The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE), then to the only instance."
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Stateful(Options):
    state: Literal["present", "absent"] = option(
        "Whether it should exist. Removing what is absent succeeds.", default="present"
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Merged(Options):
    strategy: Literal["apply", "merge", "replace"] = option(
        "How the stated fields combine with the stored ones. Lists are always replaced whole.",
        default="apply",
        meanings={
            "apply": "A field that an earlier run wrote and this one omits is removed. Fields that others set stay.",
            "merge": "Only the named fields change.",
            "replace": "The spec becomes exactly what is stated. Others' labels and annotations stay.",
        },
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Labelled(Options):
    labels: Object | None = option("Labels to set. V(null) removes one, and those that others set stay.")
    annotations: Object | None = option("Annotations to set. V(null) removes one, and those that others set stay.")


@dataclass(frozen=True, kw_only=True, repr=False)
class Guarded(Options):
    ignore_owner: bool = option(
        "Write even where a Helm release, an ApplicationSet or an Application that deploys the object from Git would "
        "undo the change or collide with it. Otherwise the task fails, and says where the change belongs.",
        default=False,
        added="2.0.0",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class ApiOptions(Options):
    enabled: bool = option("V(false) asks the server nothing, so that check mode renders nothing.", default=True)
    url: str | None = option(
        "The server's address, such as its Route. If omitted, it is reached through Kubernetes' service proxy."
    )
    token: str | None = option(
        "A token of Argo CD. Falls back to E(ARGOCD_AUTH_TOKEN), then to a session of a few minutes, which the task "
        "signs in memory with the key in C(argocd-secret).",
        no_log=True,
    )
    account: str = option("The local account of such a session. It needs the capability C(login).", default="admin")
    ca_cert: str | None = option("The CA of that address, as a file or as PEM text.")
    validate_certs: bool = option("Whether to verify the certificate at that address.", default=True)
    max_parallel: int = option("The most requests that the server gets at once, up to 16.", default=4)


@dataclass(frozen=True, kw_only=True, repr=False)
class ApiUser(Options):
    api: Annotated[Object, ApiOptions] | None = option(
        "How to reach Argo CD's own server, which renders for previews, expands ApplicationSets and names unhealthy "
        "resources. The task only reads there, and goes on without it. Falls back to the variable C(argocd_api).",
        added="2.0.0",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Targeted(Options):
    target: Annotated[Object, Connection] | None = option("How this task reaches another cluster than its own.")


@dataclass(frozen=True, kw_only=True, repr=False)
class Waiting(Options):
    wait_timeout: int = option(
        "The longest that the task waits, in seconds. A wait fails sooner when its outcome is known.", default=600
    )


CONNECTION = spec_of(Connection)
EACH = spec_of(ItemList)

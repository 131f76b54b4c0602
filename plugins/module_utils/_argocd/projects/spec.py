"""How an AppProject merges and compares, and the options of `project` turned into one."""

from __future__ import annotations

from ..._kube.batch import summary
from ..._kube.errors import InvalidInput
from ..._kube.goals import Resource, Rules
from ..._kube.names import check_name, clean_annotations, clean_labels
from ..._kube.objects import Object, Params, clone, same, stated
from ..kinds import PROJECT
from ..normalisation import without_zero_values
from ..shapes import maps_at, text_at
from .validation import project_problems, respaced

SHORT_OPTIONS = {"description": "description", "source_repos": "sourceRepos", "destinations": "destinations"}


def normal_project_spec(spec: Object) -> Object:
    normal: Object = without_zero_values(spec)
    for role in maps_at(normal, "roles"):
        if isinstance(role.get("policies"), list):
            role["policies"] = [respaced(item) if isinstance(item, str) else item for item in role["policies"]]
    for window in maps_at(normal, "syncWindows"):
        if window.get("timeZone") == "UTC":
            del window["timeZone"]
        if not window.get("clusters"):
            window.pop("clusters", None)
    return normal


PROJECT_RULES = Rules(switches=frozenset({"orphanedResources"}), normal_spec=normal_project_spec)


def keep_role_tokens(current: Object | None, wanted: Object) -> None:
    """Tokens are issued at run time into a list that a write replaces whole. They stay as long as their role."""
    issued = {role.get("name"): maps_at(role, "jwtTokens") for role in maps_at(current, "spec", "roles")}
    for role in maps_at(wanted, "spec", "roles"):
        if tokens := issued.get(text_at(role, "name")):
            known = [token_id(token) for token in tokens]
            added = [token for token in maps_at(role, "jwtTokens") if token_id(token) not in known]
            role["jwtTokens"] = [*clone(tokens), *added]


def token_id(token: Object) -> str:
    return str(token.get("id") or token.get("iat"))


def desired_project(params: Params, namespace: str) -> Resource:
    ref = PROJECT.ref(check_name(params["name"]), namespace)
    spec: Object = clone(params["spec"] or {})
    for option, key in SHORT_OPTIONS.items():
        value = params[option]
        if option == "destinations" and value:
            value = [_destination(item) for item in value]
        if value is not None and not same(spec.setdefault(key, value), value):
            raise InvalidInput(f"'{option}' contradicts 'spec.{key}'. State it in one place.")
    # Lists are replaced whole, so the stated ones are the ones that will be stored.
    if problems := project_problems(ref.name, spec):
        raise InvalidInput(f"Argo CD would refuse the AppProject {ref.name}: {summary(problems)}")
    return Resource(
        ref,
        content={"spec": spec},
        labels=clean_labels(params["labels"]),
        annotations=clean_annotations(params["annotations"]),
        strategy=params["strategy"],
        rules=PROJECT_RULES,
        adjust=(keep_role_tokens,),
    )


def _destination(item: Params) -> Object:
    if not item["server"] and not item["name"]:
        raise InvalidInput("An item of 'destinations' names no cluster. Add 'server' or 'name'; '*' means all.")
    return stated(**item)


def check_project(params: Params) -> None:
    if params["state"] == "present":
        desired_project(params, "")
    elif check_name(params["name"]) == "default":
        raise InvalidInput(
            "Argo CD creates the project 'default' again, with every right. To lock it instead, keep it present with "
            "'strategy: replace', 'source_repos: []' and 'destinations: []'."
        )

"""Specs of a project called `team`, by whether Argo CD's server accepts them."""

SYNC = "p, proj:team:ci, applications, sync, team/*, allow"
GET = "p, proj:team:ci, applications, get, team/*, allow"
WINDOW = {"kind": "deny", "schedule": "0 22 * * 1-5", "duration": "1h30m", "applications": ["*"]}


def role(*policies, name="ci", **fields):
    return {"name": name, "policies": list(policies), **fields}


def service_account(**fields):
    return {"destinationServiceAccounts": [{"server": "*", "namespace": "*", "defaultServiceAccount": "a", **fields}]}


REFUSED_PROJECTS = [
    ({"destinations": [{"server": "!*"}]}, "'!*'"),
    ({"destinations": [{"name": "a", "namespace": "b"}] * 2}, "'a/b' twice"),
    ({"sourceRepos": ["!*"]}, "'!*'"),
    ({"sourceRepos": ["a", "a"]}, "twice"),
    ({"sourceNamespaces": ["a", "a"]}, "twice"),
    ({"roles": [role(), role()]}, "'ci' twice"),
    ({"roles": [role(name="c i")]}, "no role name"),
    ({"roles": [role(SYNC, SYNC)]}, "twice"),
    ({"roles": [role("g, a, b")]}, "of the form"),
    ({"roles": [role(SYNC.replace(":ci", ":cd"))]}, "subject 'proj:team:ci'"),
    ({"roles": [role(SYNC.replace("applications", "application"))]}, "Did you mean 'applications'?"),
    ({"roles": [role(SYNC.replace("sync", "synk"))]}, "Did you mean 'sync'?"),
    ({"roles": [role(SYNC.replace("team/*", "*/*"))]}, "'team/NAME'"),
    ({"roles": [role(SYNC.replace("allow", "Allow"))]}, "'allow' or 'deny'"),
    ({"roles": [role(groups=["a,b"])]}, "needs double quotes"),
    ({"roles": [role(groups=["a\ng"])]}, "line break"),
    ({"roles": [role(groups=[" a"])]}, "space"),
    ({"syncWindows": [WINDOW, {**WINDOW, "manualSync": True}]}, "same window twice"),
    ({"syncWindows": [{**WINDOW, "kind": "block"}]}, "'allow' or 'deny'"),
    ({"syncWindows": [{**WINDOW, "schedule": "0 22 * * 7"}]}, "Sunday is 0"),
    ({"syncWindows": [{**WINDOW, "duration": "1d"}]}, "1h30m"),
    ({"syncWindows": [{**WINDOW, "applications": []}]}, "applies to nothing"),
    (service_account(namespace="!a"), "without '!'"),
    (service_account(defaultServiceAccount="*"), "NAMESPACE:NAME"),
]
ACCEPTED_PROJECT = {
    "sourceRepos": ["https://git.example.com/**", "!https://git.example.com/secret/*"],
    "destinations": [{"name": "*", "namespace": "!kube-system"}],
    "clusterResourceWhitelist": [{"group": "", "kind": "Namespace"}],
    "roles": [role(SYNC.replace(", ", ","), GET.replace("get", "action/apps/*"), groups=['"cn=a,dc=b"', "a b"])],
    "syncWindows": [{**WINDOW, "manualSync": False, "clusters": []}],
    **service_account(),
}

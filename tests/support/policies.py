"""RBAC policies, by whether Argo CD loads them."""

LOADED = [
    "",
    '# a comment, with "quotes\r\n\r\n  g,a,role:admin  \r\n',
    'g, "cn=a,dc=b", role:admin',
    'g, "say ""hi""", role:admin',
    "g, , role:admin",
    "p, role:x, applications, action/*, */*, allow\ng, a, role:x",
    "p, role:x, application, synk, */*, Allow",
]
REFUSED = [
    "p, role:x, applications, get, */*",
    "p, role:x, applications, get, */*, allow,",
    "g, cn=a,dc=b, role:admin",
    "g, a",
    "G, a, role:admin",
    "g2, a, role:admin",
    "g , a, role:admin",
    ", a, role:admin",
    'g, "a, role:admin',
    'g, a"b, role:admin',
    'g, "a" , role:admin',
    "g, a, role:admin g, b, role:admin",
]
ODD_GROUPS = ["cn=admins,dc=example", 'say "hi"', "x, role:readonly", "# END gitops.argocd admin_groups", "système *"]

# The resource, action and object of a line, and whether the real server's answers change with it.
LINES = {
    "glob": {
        "applications, get, shop/*": True,
        "applications, get, *": True,
        "applications, get, sh*": True,
        "applications, get, shop/team/*": True,
        'app*, "{get,watch}", shop/w[a-f]?': True,
        "applications, delete/*/Pod/*, */*": True,
        "applications, action/apps/Deployment/restart, */*": True,
        "applications, get, shop": False,
        "applications, get, Shop/*": False,
        "applications, get, shop/": False,
        "applications, get, shop/NAMESPACE/*": False,
        "applications, get, */*/*/*": False,
        "applications, get, shop/[w": False,
        "applications, get, ": False,
        "applications, action, */*": False,
        "applications, action/restart, */*": False,
        "applications, action/apps/deployment/*, */*": False,
        "applications, delete/Pod/*, */*": False,
        "applications, sync/*, */*": False,
        "applications, invoke, */*": False,
        "applications, get|sync, */*": False,
        "apps*, get, */*": False,
        "applicationsets, create, shop/*": True,
        "applicationsets, sync, */*": False,
        "logs, get, shop/*": True,
        "logs, get, shop": False,
        "logs, create, */*": False,
        "exec, create, */*": True,
        "exec, get, */*": False,
        "projects, get, shop": True,
        "projects, get, shop/*": False,
        "projects, sync, *": False,
        "clusters, get, https://*": True,
        "clusters, get, shop/*": True,
        "clusters, get, in-cluster": False,
        "repositories, get, http://127.0.0.1:*": True,
        "repositories, get, shop": False,
        "write-repositories, update, *": True,
        "certificates, get, *": True,
        "certificates, get, git.example.com": False,
        "gpgkeys, create, *": True,
        "gpgkeys, create, */*": False,
        "gpgkeys, update, *": False,
        "accounts, update, ci": True,
        "accounts, get, */*": False,
        "accounts, delete, *": False,
        "extensions, invoke, metrics": True,
        "extensions, get, *": False,
        "*, get, shop": True,
        "*, invoke, */*": False,
    },
    "regex": {
        "applications, get, shop": True,
        "applications, (get|update), ^shop/.*$": True,
        "app, g.t, [a-z]+/web": True,
        "projects, get, ^shop$": True,
        "applications, get, ^shop$": False,
        "applications, get, */*": False,
        "projects, get, shop/.*": False,
        "projects, sync, .*": False,
    },
}


def policy_of(mode, namespace):
    """Line 1 is for role:1, and so on."""
    lines = (f"p, role:{number}, {line}, allow\n" for number, line in enumerate(LINES[mode], 1))
    return "".join(lines).replace("NAMESPACE", namespace)

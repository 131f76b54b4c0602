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

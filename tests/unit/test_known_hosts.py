from ansible_collections.gitops.argocd.plugins.module_utils._model.trust import edited, knows, parse_entries

from support.keys import ssh_key


def test_every_key_of_a_very_long_file_is_replaced():
    hosts = [f"git-{number}.example.com" for number in range(30_000)]
    old, new = ("".join(f"{host} {key}\n" for host in hosts) for key in (ssh_key()[1], ssh_key()[1]))
    assert edited(old, parse_entries([new]), []) == new
    assert all(knows(new, host) for host in hosts)
    assert not knows(new, "git.example.com")

import base64
import hmac
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab.pki import Authority
from support.keys import PASTES, ssh_key, without_a_line

DATA = Path(__file__).parents[1] / "data"
ONE, BOTH = (DATA / "one.asc").read_text(), (DATA / "one-and-two.asc").read_text()
# As gpg lists them.
ONE_ID, TWO_ID = "1F001DD2A08A1BF9", "601F86CACD12A5DC"
OLD, NEW, GITHUB = (ssh_key()[1] for _round in range(3))
CA = Authority("git").pem
HOSTS = "argocd-ssh-known-hosts-cm"


@pytest.fixture
def data(hub, namespace):
    return lambda name: hub.get("ConfigMap", name, namespace).get("data") or {}


@pytest.fixture
def hosts(data):
    return lambda: data(HOSTS)["ssh_known_hosts"].splitlines()


def test_known_hosts_keep_the_defaults_unless_told_otherwise(run, hub, namespace, hosts):
    salt = b"s" * 20
    hashed = "|".join(["|1", *(base64.b64encode(part).decode() for part in (salt, hmac.digest(salt, b"git", "sha1")))])
    text = f"# Defaults\ngithub.com {GITHUB}\ngit,mirror {OLD} a comment\n{hashed} {OLD}\n@revoked git {OLD}"
    hub.patch("ConfigMap", HOSTS, namespace, {"data": {"ssh_known_hosts": text}})

    scan = f"\ufeff# git:22 SSH-2.0\r\n  [git]:22,[git]:2222\t{NEW}  \r\n"
    run.converges(hub, "trust", namespace=namespace, ssh_known_hosts=scan)
    others = [f"mirror {OLD} a comment", f"@revoked git {OLD}"]
    assert hosts() == ["# Defaults", f"github.com {GITHUB}", *others, f"git {NEW}", f"[git]:2222 {NEW}"]

    run.converges(hub, "trust", namespace=namespace, ssh_known_hosts=["git", f"[git]:2222 {NEW}"], state="absent")
    run.converges(hub, "trust", namespace=namespace, keep_default_hosts=False)
    assert hosts() == ["# Defaults", *others]


def test_parallel_jobs_lose_no_host(run, namespace, hosts):
    lines = [f"git{number}.example.com {NEW}" for number in range(10)]
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda line: run("trust", namespace=namespace, ssh_known_hosts=line), lines))
    assert sorted(hosts()) == lines


def test_certificates(run, hub, namespace, data):
    run.converges(hub, "trust", namespace=namespace, tls_certs={"a.example.com": CA, "b.example.com": CA, "c": CA})
    run.converges(hub, "trust", namespace=namespace, tls_certs={"a.example.com": None})
    run.converges(hub, "trust", namespace=namespace, tls_certs={"c": CA}, state="absent")
    assert data("argocd-tls-certs-cm") == {"b.example.com": CA}


def test_gpg_keys_are_stored_one_by_one(run, hub, namespace, data):
    run.converges(hub, "trust", namespace=namespace, gpg_keys=BOTH)
    assert data("argocd-gpg-keys-cm").keys() == {ONE_ID, TWO_ID}
    assert data("argocd-gpg-keys-cm")[ONE_ID] == ONE
    run.converges(hub, "trust", namespace=namespace, gpg_keys=[TWO_ID.lower()], state="absent")
    run.converges(hub, "trust", namespace=namespace, gpg_keys=[ONE], state="absent")
    assert data("argocd-gpg-keys-cm") == {}


def test_pasted_text_gives_the_clean_result(run, namespace):
    run("trust", namespace=namespace, gpg_keys=ONE, tls_certs={"git": CA})
    with_header = ONE.replace("-----\n", "-----\nComment: made by a tool\n", 1)
    for name, paste in PASTES.items():
        result = run(
            "trust", namespace=namespace, gpg_keys=[paste(ONE), paste(with_header)], tls_certs={"git": paste(CA)}
        )
        assert not result["changed"], name


def test_a_missing_config_map_is_created_only_beside_an_instance(run, hub, namespace):
    hub.delete("ConfigMap", "argocd-tls-certs-cm", namespace)
    run.converges(hub, "trust", namespace=namespace, tls_certs={"git": CA})
    labels = hub.get("ConfigMap", "argocd-tls-certs-cm", namespace)["metadata"]["labels"]
    assert labels == {"app.kubernetes.io/part-of": "argocd"}
    run.fails("trust", "no Argo CD instance", namespace="default", tls_certs={"git": CA})
    assert run("trust", namespace="not-yet", tls_certs={"git": CA}, check=True)["changed"]
    assert not run("trust", namespace="not-yet", tls_certs={"git": CA}, ssh_known_hosts="git", state="absent")[
        "changed"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ssh_known_hosts": NEW}, "line 1 is not 'host key-type key'"),
        ({"ssh_known_hosts": f"{NEW} me@laptop"}, "key type"),
        ({"ssh_known_hosts": f"a {NEW}\ngit:2222 {NEW}"}, "line 2 does not start with a host"),
        ({"ssh_known_hosts": f"git {NEW[:-8]}"}, "cut short"),
        ({"ssh_known_hosts": f"a {NEW} b {NEW}"}, "several keys"),
        ({"ssh_known_hosts": "# git:22 SSH-2.0"}, "holds no key"),
        ({"tls_certs": {"git.example.com:8443": CA}}, "without scheme, port"),
        ({"tls_certs": {"git": "/etc/ca.pem"}}, "not PEM text"),
        ({"tls_certs": {"git": [CA]}}, "must be PEM text"),
        ({"gpg_keys": ONE_ID}, "not an armoured public key"),
        ({"gpg_keys": without_a_line(ONE)}, "damaged"),
        ({"gpg_keys": ONE.replace("PUBLIC", "PRIVATE")}, "is a private key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_fails_before_any_request(offline, options, message):
    offline.fails("trust", message, **options)

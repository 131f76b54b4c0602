import base64
import json
import random
import string

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._task.execution import execute
from ansible_collections.gitops.argocd.plugins.module_utils._task.masking import Masker
from ansible_collections.gitops.argocd.plugins.module_utils._task.module import Module
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import Options
from ansible_collections.gitops.argocd.plugins.module_utils._task.sensitive.forms import MASK

TOKEN = "k3J9x0Qm7Zp2Lr8Vt5Ny"


def values(content, secrets=()):
    """As the Helm values of an Application, which are a map or text."""
    key = "values" if isinstance(content, str) else "valuesObject"
    shown = Masker(secrets).value({"resource": {"spec": {"source": {"helm": {key: content}}}}})
    return shown["resource"]["spec"]["source"]["helm"][key]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("issuer: a\nclientSecret: s3cret\n", "issuer: a\nclientSecret: ********\n"),
        ("a -----BEGIN EC PRIVATE KEY-----\ns3cret\n-----END EC PRIVATE KEY----- b", "a ******** b"),
        ({"name": "DB_PASSWORD", "value": "s3cret"}, {"name": "DB_PASSWORD", "value": "********"}),
        ({"kind": "Secret", "data": {"url": "czNjcmV0"}}, {"kind": "Secret", "stringData": {"url": "********"}}),
        ({"password": 20260131, "token": False}, {"password": "********", "token": False}),
        ("given-secret, Z2l2ZW4tc2VjcmV0", "********, ********"),
        ("the pre-builds of pre", "the pre-builds of ********"),
    ],
)
def test_masked(value, shown):
    assert Masker(["given-secret", "pre"]).value(value) == shown


@pytest.mark.parametrize(
    "value",
    [
        "ssh://git@git.example.com:22/a.git",
        "https://an-organisation-with-a-long-name@dev.azure.com/an-organisation-with-a-long-name/_git/a",
        "https://git.example.com:8443/a@v1",
        "clientSecret: $oidc:secret",
        "Cannot read the token: it expired",
        "db-credentials: Application argocd/db-credentials is Degraded",
        "Failed:\nvault-token: Degraded\napi-secret: it timed out",
        'cannot patch "db-secret": it is immutable',
        "no cluster has enable-external-secret=true",
        "cannot pull registry.example.com/token:1.2",
        {"password": "{{ vault_git }}", "existingSecret": "db", "token_expires": "2030-01-01"},
        {"labels": {"enable-external-secret": "yes-please", "token": "a"}, "counts": {"Secret": 3}},
        {"data": {"oidc.config": "clientSecret: $sso\n", "accounts.token": "apiKey", "dex.secret": "$dex.secret"}},
        {"spec": {"roles": [{"name": "ci", "jwtTokens": [{"iat": 1700000000, "id": "first"}]}]}},
    ],
)
def test_left_readable(value):
    assert Masker([]).value(value) == value


@pytest.mark.parametrize(
    "key",
    [
        "password",
        "dbPass",
        "bindPW",
        "clusterSecret",
        "PGPASSWORD",
        "DB_PWD",
        "rootpw",
        "apiKeys",
        "x-api-key",
        "tls.key",
        "secrets.db",
        "passwordHash",
        "Authorization",
        "credentials",
        "aws_secret_access_key",
        "encryptionKey",
        "SECRET_KEY_BASE",
        "auth.password[0]",
    ],
)
@pytest.mark.parametrize("secret", ["s3cret", "$x", "$a:b", 12345])
def test_secret_keys(key, secret):
    assert values({key: secret}) == {key: MASK}
    assert values([{"name": key, "value": secret}]) == [{"name": key, "value": MASK}]


@pytest.mark.parametrize(
    "content",
    [
        {"image": {"tag": "1.2.3", "pullSecrets": ["registry"]}, "imagePullSecrets": [{"name": "registry"}]},
        {"bypass": "cache", "proxy_pass": "http://a", "topologyKey": "zone", "maxTokens": 4096, "passwordFile": "/a"},
        {"existingSecret": "db", "existingSecretKey": "a", "tlsSecret": "b", "secretKeyRef": {"name": "a", "key": "b"}},
        {"external-secrets": {"image": {"tag": "v1"}}, "secret": {"create": True, "name": "a", "secretName": "b"}},
        {"password": "{{ .values.password }}", "token": "<path:kv/a#token>", "apiKey": "$(API_KEY)", "secret": ""},
        {"podLabels": {"uses-secret": "db"}, "args": ["--token-file", "/a", "--use-token", "--port", "80"]},
    ],
)
def test_ordinary_values_show(content):
    assert values(content) == content
    assert values(yaml.safe_dump(content)) == yaml.safe_dump(content)


def test_an_environment_entry_of_two_parameters():
    def parameters(secret):
        pairs = {"env[0].value": secret, "env[0].name": "DB_PASSWORD", "env[1].name": "PORT", "env[1].value": "80"}
        return [{"name": name, "value": value} for name, value in pairs.items()]

    assert values(parameters("s3cret")) == parameters(MASK)


def test_all_below_a_secret_key_is_masked():
    content = {"secrets": {"db": "a", "more": [{"name": "b", "value": "c"}, 7], "enabled": True}}
    assert values(content) == {"secrets": {"db": MASK, "more": [{"name": "b", "value": MASK}, MASK], "enabled": True}}


@pytest.mark.parametrize(
    "text",
    [
        "tag: 1 # é😀\npassword: |\n  @\nport: 80\n",
        "password: >-\r\n  @\r\nport: 80\r\n",
        "password:\n  @\nport: 80\n",
        "env:\n- name: DB_PASSWORD\n  value: '@'\n- {value: @, name: TOKEN}\n- {name: A, value: b}\n",
        "common: &it @\ndb: {password: *it}\n",
        "password: @\npassword: ''\n",
        "# password: @\nport: 80\n",
        "port: 80\n---\nsecrets: [@]\n",
        '{"db": {"password": "@"}, "port": 80}',
        "args: [--password, @, --port, '80', --token=@]\n",
        "config: |\n  [db]\n  password = @\n  port = 80\nport: 80\n",
        "config: |\n  db:\n    password: @\n    port: 80\n",
        "config: <a><password>@</password></a>\n",
        "kind: Secret\nstringData:\n  anything: @\n",
        "- {op: add, path: /data/password, value: @}\n",
        # Not YAML, or not yet.
        "{{- if .a }}\npassword: |\n  @\n{{- end }}\nenv:\n- name: DB_PASSWORD\n  value: @\nport: 80\n",
        "{{ end }}\nenv:\n- value: @\n  name: DB_PASSWORD\n- value: b\n  name: A\n",
        "port: [80\nsecrets:\n  @\ntag: 1\n",
    ],
)
def test_yaml_text_is_masked_by_structure_and_keeps_its_layout(text):
    assert values(text.replace("@", "s3cret")) == text.replace("@", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "https://bot:§@git.example.com/a.git",
        "redis://:§@cache:6379",
        "app:§@tcp(db:3306)/shop",
        "jdbc:postgresql://db/shop?user=a&password=§&ssl=true",
        "Server=db;Password=§;Database=shop",
        "host=db password=§ port=5432",
        "https://hooks.slack.com/services/§",
        "curl -H 'Authorization: Basic §' -u bot:§ https://a",
        "run --api-key § --port 80",
        "`helm template . --set image.tag=1 --set db.password=§ --set-string secrets.a=§` failed",
        'helm template . --set "db.password=§" --include-crds',
        '{"bearerToken":"§","name":"a"}',
        'patch "{\\"name\\":\\"db.password\\",\\"value\\":\\"§\\"}" failed',
        'patch {"values":"tag: 1\\npassword: §\\nport: 80"} failed',
        "got map[password:§ port:80]",
        "curl -H 'X-Api-Key: §' --header=X-Auth-Token:§ https://a",
        "-Ddb.password=§ -Xmx1g",
        "helm --set env[1].value=§ --set env[0].name=A --set env[0].value=b --set env[1].name=DB_PASSWORD",
    ],
)
def test_forms_in_values_and_messages(text):
    assert values({"a": text.replace("§", "s3cret")}) == {"a": text.replace("§", MASK)}
    assert Masker([]).text(text.replace("§", "s3cret")) == text.replace("§", MASK)


@pytest.mark.parametrize(
    ("secret", "quoted"),
    [
        ("hunter2", "hunter2"),
        ("one,two three", "one\\,two three"),
        ('a"b\\c-é', 'a\\"b\\\\c-é'),
        ("p@ss/word", "p%40ss%2Fword"),
        ("first-line\nsecond-line-of-it", "first-line second-line-of-it"),
        ("first-line\nsecond-line-of-it", "second-line-of-it"),
    ],
)
def test_what_is_masked_anywhere_is_masked_everywhere(secret, quoted):
    helm = {"parameters": [{"name": "db.password", "value": secret}], "valuesObject": {"copy": secret}}
    shown = Masker([]).value({"msg": f"bad value '{quoted}'.", "spec": {"helm": helm}})
    assert shown["msg"] == f"bad value '{MASK}'."
    assert shown["spec"]["helm"]["valuesObject"] == {"copy": MASK}


def test_a_shortened_message_shows_no_half_of_a_secret():
    assert Masker([TOKEN]).text(f"a x={TOKEN[:9]} … {TOKEN[7:]} b") == f"a x={MASK} … {MASK} b"


@pytest.mark.parametrize("word", ["git", "argocd", "payments", "payments-production"])
def test_a_secret_that_is_also_a_name_alters_no_name(word):
    url = f"https://{word}.example.com/{word}/{word}.git"
    result = {
        "dest": f"/backups/{word}/my {word} copy.yml",
        "waves": [{"name": word, "gate": f"gates/{word}.yml", "clusters": [word]}],
        "resource": {"metadata": {"name": word, "labels": {"team": word}}, "spec": {"source": {"repoURL": url}}},
        "msg": f"{word}: Application {word}/{word} in namespace {word} cannot read {url} or {word}@host:{word}/a.git.",
    }
    assert Masker([word]).value(result) == result
    assert values({"tenant": word}, [word]) == {"tenant": MASK}
    assert Masker([word], {"name": word}).text(f"{word}: helm --set a={word}") == f"{word}: helm --set a={MASK}"


def test_a_generated_token_is_masked_in_a_url_too():
    shown = Masker([TOKEN]).value({"url": f"https://charts.example.com/{TOKEN}/helm"})
    assert shown == {"url": f"https://charts.example.com/{MASK}/helm"}


def test_masking_again_changes_nothing():
    secret = {"kind": "Secret", "stringData": {"a": f"{MASK} (changed)"}}
    diff = {"after": secret, "helm": {"values": f"token: {MASK}\n (changed)", "password": f"{MASK} (changed)"}}
    assert Masker(["vaulted"]).value(diff) == diff


PLANTS = [
    lambda secret: {"adminPassword": secret},
    lambda secret: {"secrets": {"db": [secret]}},
    lambda secret: {"env": [{"name": "API_TOKEN", "value": secret}]},
    lambda secret: {"args": ["--bind-pw", secret]},
    lambda secret: {"headers": {"Authorization": f"Bearer {secret}"}},
    lambda secret: {"extra": [{"kind": "Secret", "stringData": {"password": secret}}]},
]
# These forms cannot hold every character.
PLAIN_PLANTS = [
    lambda secret: {"url": f"postgres://app:{secret}@db/shop"},
    lambda secret: {"url": f"https://api.example.com/v1?a=b&token={secret}"},
    lambda secret: {"connection": f"Server=db;Pwd={secret};Port=1"},
    lambda secret: {"command": f"migrate --password={secret} --all"},
]


def as_text(chance, content):
    if chance.random() < 0.25:
        return json.dumps(content, indent=chance.choice([None, 2]))
    style = {"default_style": chance.choice([None, None, '"', "'", "|"]), "width": chance.choice([20, 80])}
    return yaml.safe_dump(content, default_flow_style=chance.choice([False, None, True]), allow_unicode=True, **style)


@pytest.mark.parametrize("seed", range(10))
def test_planted_secrets_never_show_and_identifiers_never_change(seed):
    chance = random.Random(seed)
    for _ in range(60):
        core = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(8, 30)))
        if chance.random() < 0.5:
            secret, plant = core, chance.choice(PLAIN_PLANTS)
        else:
            before, after = ("".join(chance.choices("$#:,'\"\\ é{[*&\n", k=chance.randint(0, 3))) for _ in range(2))
            secret, plant = before + core + after, chance.choice(PLANTS)
        content = plant(secret)
        for _ in range(chance.randint(0, 3)):
            inner = chance.choice([content, [content], as_text(chance, content)])
            content = {chance.choice(["db", "config", "global"]): inner, "tag": "v1.2.3"}
        helm = chance.choice([{"valuesObject": content}, {"values": as_text(chance, content)}])
        word = chance.choice(["git", "argocd", "shop", "payments", "payments-production"])
        metadata = {"name": word, "namespace": word, "labels": {"uses-secret": word}}
        source = {"repoURL": f"ssh://git@git.example.com/{word}.git", "path": f"apps/{word}", "targetRevision": word}
        quoted = chance.choice([secret, json.dumps(secret), base64.b64encode(secret.encode()).decode()])
        message = f"Application {word}/{word} failed: {quoted} is wrong"
        result = {"msg": message, "resource": {"metadata": metadata, "spec": {"source": {**source, "helm": helm}}}}

        shown = Masker([word]).value(result)

        assert core not in json.dumps(shown), result
        assert quoted not in shown["msg"], result
        assert shown["msg"].startswith(f"Application {word}/{word} failed: ")
        assert shown["resource"]["metadata"] == metadata
        assert source.items() <= shown["resource"]["spec"]["source"].items()
        assert json.dumps(shown).count("v1.2.3") == json.dumps(result).count("v1.2.3"), result


def test_many_secrets_and_many_lines():
    """Each line against each secret would take hours."""
    secrets, lines = [f"password-{number:05}" for number in range(20_000)], []

    def quote_all(session, params):
        for secret in secrets:
            session.progress(f"refused {secret}")
        return {"errors": [f"refused {secret}" for secret in secrets]}

    result = execute(Module(Options, quote_all), {}, Runtime({}, on_progress=lines.append, secrets=set(secrets)))
    assert lines == result["errors"] == [f"refused {MASK}"] * len(secrets)


@pytest.mark.parametrize(
    "piece",
    ["a", " ", "\n", "token", "token: ", "token=", "token: {", "://a:", "<token>", "- ", "{name: token, value: "],
)
def test_long_repetitive_text(piece):
    text = f"password=s3cret\n@ {piece * (100_000 // len(piece))}"
    assert "s3cret" not in values(text) + Masker([TOKEN, "git"]).text(text)

"""Which cluster and which user a task gets. kubectl is the witness for kubeconfig files."""

import base64
import json
import os
import subprocess
import sys
import textwrap
from http.server import BaseHTTPRequestHandler

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import Failure
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._features.install.sources import download
from ansible_collections.gitops.argocd.plugins.module_utils._kube.session import Session

from lab.programs import program
from support.checks import assert_hidden
from support.servers import serving, tunnel_to

WHO = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
ABSENT = {"name": "none", "namespace": "default", "state": "absent"}


def b64(text):
    return base64.b64encode(text.encode()).decode()


def config(cluster, user=None, name="main", **more):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [
            {
                "name": name,
                "cluster": {"server": cluster.server, "certificate-authority-data": b64(cluster.ca_pem), **more},
            }
        ],
        "users": [{"name": name, "user": {"token": cluster.token} if user is None else user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }


def save(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(data))
    return str(path)


def whoami(env, target=None, **options):
    session = Session(Runtime({"PATH": os.environ["PATH"], **env}), options)
    try:
        client = (session if target is None else session.target(target)).client
        review = client.call("POST", WHO, "ask", body={})
        return client.endpoint.server, review["status"]["userInfo"]["username"]
    finally:
        session.close()


def agreed(*files, **env):
    """Server and user, which must be the same for us and for kubectl."""
    env["KUBECONFIG"] = os.pathsep.join(files)

    def kubectl(*arguments):
        full = {"PATH": os.environ["PATH"], "HOME": os.path.dirname(files[0]), **env}
        return json.loads(subprocess.check_output([program("kubectl"), *arguments, "-o", "json"], env=full))

    server = kubectl("config", "view", "--minify")["clusters"][0]["cluster"]["server"]
    assert whoami(env) == (server, kubectl("auth", "whoami")["status"]["userInfo"]["username"])
    return whoami(env)


def plugin(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return {"apiVersion": "client.authentication.k8s.io/v1", "command": f"./{path.name}", "interactiveMode": "Never"}


def prints(token):
    head = '"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"'
    return f"""printf '{{{head}, "status": {{"token": "%s"}}}}' "{token}" """


def test_the_first_current_context_wins_and_empty_files_are_skipped(hub, pre, tmp_path):
    (tmp_path / "empty").write_text("")
    unset = save(tmp_path / "unset", {**config(hub, name="other"), "current-context": ""})
    first, second = save(tmp_path / "a", config(pre, name="a")), save(tmp_path / "b", config(hub, name="b"))
    assert agreed(str(tmp_path / "empty"), str(tmp_path / "missing"), first, unset, second) == (pre.server, "admin")


def test_relative_paths_start_at_the_file_that_defines_the_user(hub, tmp_path):
    certificate, key = hub.client_certificate("carol")
    whole = config(hub, {"client-certificate": "c.crt", "client-key": "c.key"})
    users = save(tmp_path / "users/config", {"apiVersion": "v1", "kind": "Config", "users": whole.pop("users")})
    (tmp_path / "users/c.crt").write_text(certificate)
    (tmp_path / "users/c.key").write_text(key)
    assert agreed(save(tmp_path / "config", whole), users) == (hub.server, "carol")


def test_an_exec_plugin_gets_the_tasks_environment(hub, tmp_path):
    user = {"exec": plugin(tmp_path / "sub/login", prints("$TASK_TOKEN"))}
    assert agreed(save(tmp_path / "sub/config", config(hub, user)), TASK_TOKEN=hub.token) == (hub.server, "admin")


def test_a_failing_or_missing_exec_plugin_sends_nothing(run, hub, tmp_path):
    user = {"exec": plugin(tmp_path / "login", "echo session over >&2; exit 3")}
    path = save(tmp_path / "config", config(hub, user))
    with hub.audit() as log:
        run.fails("application", "credential plugin", "session over", **ABSENT, kubeconfig=path)
        (tmp_path / "login").unlink()
        run.fails("application", "credential plugin", "No such file", **ABSENT, kubeconfig=path)
    assert log.requests == []


def test_an_expired_credential_is_fetched_again(hub, tmp_path):
    script = f'[ -e "$0.used" ] && TOKEN={hub.token} || TOKEN=expired; touch "$0.used"; {prints("$TOKEN")}'
    path = save(tmp_path / "config", config(hub, {"exec": plugin(tmp_path / "login", script)}))
    assert whoami({}, kubeconfig=path) == (hub.server, "admin")


def test_impersonation(hub, tmp_path):
    path = save(tmp_path / "config", config(hub, {"token": hub.token, "as": "dave", "as-groups": ["a", "b"]}))
    assert agreed(path) == (hub.server, "dave")
    assert whoami({}, kubeconfig=path, impersonate_user="erin")[1] == "erin"


def test_a_token_file_beats_the_inline_token_and_may_end_in_a_newline(hub, tmp_path):
    (tmp_path / "token").write_text(hub.token + "\n")
    assert agreed(save(tmp_path / "config", config(hub, {"token": "stale", "tokenFile": "token"})))[1] == "admin"


@pytest.mark.parametrize("form", ["utf-16", "utf-8-sig", "tabs"])
def test_files_as_windows_and_other_tools_write_them(hub, tmp_path, form):
    text = yaml.safe_dump(config(hub)).replace("\n", "\r\n")
    data = json.dumps(config(hub), indent="\t").encode() if form == "tabs" else text.encode(form)
    (tmp_path / "config").write_bytes(data)
    assert agreed(str(tmp_path / "config")) == (hub.server, "admin")


def test_a_contexts_proxy_keeps_its_password_and_ignores_no_proxy(hub, tmp_path, monkeypatch):
    agents = []
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with tunnel_to(hub, lambda request: agents.append(request.headers["Proxy-Authorization"])) as address:
        path = save(tmp_path / "config", config(hub, **{"proxy-url": f"http://bob:p%40ss@{address}"}))
        agreed(path, NO_PROXY="127.0.0.1")
        agents.clear()
        whoami({"NO_PROXY": "127.0.0.1"}, kubeconfig=path)
        assert agents == [f"Basic {b64('bob:p@ss')}"]
        whoami({}, kubeconfig=path, no_proxy="127.0.0.0/8")
        assert len(agents) == 1


def test_two_files_with_one_user_name_are_refused(run, hub, pre, tmp_path):
    second = config(pre, name="b")
    second["users"][0]["name"] = second["contexts"][0]["context"]["user"] = "main"
    files = os.pathsep.join([save(tmp_path / "a", config(hub)), save(tmp_path / "b", second)])
    run.fails(
        "application", "different users called 'main'", "merge_kubeconfigs", **ABSENT, kubeconfig=files, context="b"
    )


def test_awx_variables(hub, pre, tmp_path):
    (tmp_path / "ca").write_text(pre.ca_pem)
    env = {"KUBECONFIG": str(hub.kubeconfig), "K8S_AUTH_HOST": pre.server, "K8S_AUTH_API_KEY": pre.token}
    assert whoami({**env, "K8S_AUTH_SSL_CA_CERT": str(tmp_path / "ca")}) == (pre.server, "admin")
    env["K8S_AUTH_VERIFY_SSL"] = "False"
    assert whoami(env) == (pre.server, "admin")
    assert whoami(env, target={"context": "hub"}) == (hub.server, "admin")
    with pytest.raises(Failure, match="K8S_AUTH_HOST"):
        whoami(env, context="hub")
    # Neither another host nor a target gets the token or the lax TLS of the environment.
    for other in ({"host": hub.server}, {"target": {"host": pre.server}}):
        with pytest.raises(Failure, match="certificate is not trusted"):
            whoami(env, **other)


def test_a_certificate_for_another_name_is_refused(run, hub):
    kubeconfig = config(hub, **{"tls-server-name": "other.example.com"})
    run.fails("application", "certificate is not trusted", "other.example.com", **ABSENT, kubeconfig=kubeconfig)


def test_a_host_alone_takes_no_credentials_from_the_kubeconfig(run, hub):
    run.fails("application", "system:anonymous", **ABSENT, host=hub.server, ca_cert=hub.ca_pem)


def test_a_stated_token_outranks_the_contexts_certificate(hub):
    certificate, key = hub.client_certificate("carol")
    kubeconfig = config(hub, {"client-certificate-data": b64(certificate), "client-key-data": b64(key)})
    assert whoami({}, kubeconfig=kubeconfig)[1] == "carol"
    assert whoami({}, kubeconfig=kubeconfig, api_key=hub.token)[1] == "admin"


def test_common_mistakes_give_one_message(run, hub, lab):
    run.fails("application", "Context 'hubb' is not in", "Did you mean 'hub'?", **ABSENT, context="hubb")
    run.fails("application", "'context' is empty", **ABSENT, context="")
    run.fails("application", "this is not a pod", **ABSENT, in_cluster=True)
    refused = run.fails("application", "refused the credentials", hub.server, **ABSENT, api_key="marked-wrong-token")
    broken = run.fails("application", "line break", **ABSENT, api_key="marked-wrong-token\nX-Other: 1")
    assert_hidden([refused, broken], "marked-wrong-token")
    closed = f"https://127.0.0.1:{lab.free_port()}"
    run.fails("application", f"Cannot reach the API server {closed}", "connection refused", **ABSENT, host=closed)


def test_openshift_login_logs_out_afterwards(run):
    """OpenShift's OAuth server is a stand-in here, written from the protocol's description."""
    seen = []

    class OpenShift(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.command, self.path.partition("?")[0], self.headers["Authorization"]))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = 404, {"details": {"name": "none"}}
            if "well-known" in self.path:
                status, body = 200, {"authorization_endpoint": f"http://{address}/oauth/authorize"}
            elif "authorize" in self.path:
                known = self.headers["Authorization"] == f"Basic {b64('ada:right:pass')}"
                status = 302 if known and self.headers["X-CSRF-Token"] and "challenging-client" in self.path else 401
            self.send_response_only(status)
            if status == 302:
                self.send_header("Location", "/implicit#access_token=sha256~abc&token_type=Bearer")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_DELETE = do_GET

    with serving(OpenShift) as address:
        login = {"host": f"http://{address}", "username": "ada"}
        run.fails("application", "refused the login of 'ada'", **ABSENT, **login, password="wrong-pass")
        run("application", **ABSENT, **login, password="right:pass")
    # The SHA-256 of "abc" is a published test vector.
    token_object = "/apis/oauth.openshift.io/v1/oauthaccesstokens/sha256~ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"
    assert seen[-2][2] == "Bearer sha256~abc"
    assert seen[-1] == ("DELETE", token_object, "Bearer sha256~abc")


@pytest.mark.parametrize("option", ["client_key", "client_cert", "ca_cert", "kubeconfig"])
def test_no_error_quotes_a_key(offline, hub, option):
    certificate, key = hub.client_certificate()
    body = "".join(key.splitlines()[1:-1])
    options = {"host": hub.server, "client_cert": certificate, "client_key": key}
    for value in (b64(key), b64(key)[:-5], " ".join(textwrap.wrap(b64(key), 76)), body, " ".join(key.split())[:-9]):
        result = offline.fails("application", f"'{option}'", **ABSENT, **{**options, option: value})
        assert_hidden(result, body[10:40], b64(key)[80:120])


def test_no_error_quotes_what_stands_for_the_path_of_a_credential(offline, hub, tmp_path):
    certificate = hub.client_certificate()[0]
    files = [{"client-certificate-data": b64(certificate), "client-key": "marked-key"}, {"tokenFile": "marked-key"}]
    stated = {"host": hub.server, "client_cert": certificate, "client_key": "marked-key"}
    for options in (stated, *({"kubeconfig": config(hub, user)} for user in files)):
        assert_hidden(offline.fails("application", "No such file", **ABSENT, **options), "marked-key")


def test_a_target_without_any_kubeconfig_is_named(run, hub, namespace, tmp_path):
    own = {"host": hub.server, "api_key": hub.token, "ca_cert": hub.ca_pem, "namespace": namespace, "name": "a"}
    environment = {"KUBECONFIG": str(tmp_path / "none")}
    run.fails("cluster", "'target'", "'staging'", **own, target={"context": "staging"}, environment=environment)


def test_a_misspelt_kubeconfig_does_not_give_way_to_the_next(run, hub, tmp_path):
    listed = f"{tmp_path / 'misspelt'}:{save(tmp_path / 'config', config(hub))}"
    run.fails("application", "misspelt", **ABSENT, kubeconfig=listed)
    assert whoami({}, kubeconfig=listed, context="main") == (hub.server, "admin")


@pytest.mark.parametrize("in_process", [True, False])
def test_the_tasks_environment_says_which_authorities_to_trust(play, hub, namespace, tmp_path, in_process):
    (tmp_path / "ca.crt").write_text(hub.ca_pem)
    task = {"gitops.argocd.application_info": {"host": hub.server, "api_key": hub.token, "namespace": namespace}}
    tasks = [{**task, "environment": {"SSL_CERT_FILE": "ca.crt"}}, {**task, "ignore_errors": True}]
    played = play(tasks, variables={"argocd_in_process": in_process})
    assert played.count("ignored") == 1
    assert "not trusted" in played.output


def test_a_folder_of_authorities_in_the_tasks_environment(hub, tmp_path):
    (tmp_path / "ca.pem").write_text(hub.ca_pem)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    assert whoami({"SSL_CERT_DIR": str(tmp_path)}, host=hub.server, api_key=hub.token) == (hub.server, "admin")


def test_an_exec_plugin_fails_the_same_on_a_terminal(offline, hub, tmp_path, monkeypatch):
    entry = {**plugin(tmp_path / "login", 'echo "session of $2 over" >&2; exit 3'), "args": ["--token", "marked-one"]}
    path = save(tmp_path / "config", config(hub, {"exec": entry}))
    near, far = os.openpty()
    with open(near), open(far, "r+b", buffering=0) as terminal, monkeypatch.context() as patch:
        for stream in ("stdin", "stdout", "stderr"):
            patch.setattr(sys, stream, terminal)
        offline.fails("application", "credential plugin", "session of ******** over", **ABSENT, kubeconfig=path)


def test_an_exec_plugin_that_waits_for_a_person_is_quoted(offline, hub, tmp_path, monkeypatch):
    monkeypatch.setattr("ansible_collections.gitops.argocd.plugins.module_utils._kube.credentials.TIMEOUT", 2)
    user = {"exec": plugin(tmp_path / "login", "echo enter the code >&2; exec sleep 60")}
    offline.fails("application", "enter the code", **ABSENT, kubeconfig=save(tmp_path / "config", config(hub, user)))


def test_an_exec_plugin_is_told_of_its_cluster(hub, tmp_path):
    entry = plugin(tmp_path / "login", f'echo "$KUBERNETES_EXEC_INFO" > "$0.info"; {prints(hub.token)}')
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "hub"}}]
    whole = config(hub, {"exec": {**entry, "provideClusterInfo": True}}, extensions=extensions)
    whoami({}, kubeconfig=save(tmp_path / "config", whole))
    told = json.loads((tmp_path / "login.info").read_text())["spec"]["cluster"]
    assert (told["server"], told["config"]) == (hub.server, {"audience": "hub"})


def test_a_download_trusts_the_authorities_of_the_tasks_environment(hub, tmp_path):
    (tmp_path / "ca.pem").write_text(hub.ca_pem)
    assert b"gitVersion" in download(f"{hub.server}/version", {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}, None)

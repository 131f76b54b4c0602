"""Small manifests of Argo CD's three kinds."""

import yaml

REPO = "https://git.example.com/config.git"
FINALIZER = "resources-finalizer.argocd.argoproj.io"


def definition(kind, name, spec, **metadata):
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def application_spec(project="default", repo=REPO, path="shop", target="shop"):
    destination = {"name": "in-cluster", "namespace": target}
    return {"project": project, "source": {"repoURL": repo, "path": path}, "destination": destination}


def application(name, project="default", spec=None, **metadata):
    return definition("Application", name, {**application_spec(project), **(spec or {})}, **metadata)


def project(name, spec=None, **metadata):
    wide = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}
    return definition("AppProject", name, {**wide, **(spec or {})}, **metadata)


def set_spec(*names, **application_options):
    return {
        "goTemplate": True,
        "generators": [{"list": {"elements": [{"name": name} for name in names]}}],
        "template": {"metadata": {"name": "{{ .name }}"}, "spec": application_spec(**application_options)},
    }


def generated(name, applicationset, **metadata):
    """An Application as the controller of the stored `applicationset` would create it."""
    owner = {key: applicationset["metadata"][key] for key in ("name", "uid")}
    reference = {**owner, "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "controller": True}
    namespace = applicationset["metadata"]["namespace"]
    project_name = applicationset["spec"]["template"]["spec"]["project"]
    return application(name, project_name, namespace=namespace, ownerReferences=[reference], **metadata)


def write(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(documents))
    return str(path)


def names(cluster, kind, namespace):
    return sorted(obj["metadata"]["name"] for obj in cluster.list(kind, namespace))

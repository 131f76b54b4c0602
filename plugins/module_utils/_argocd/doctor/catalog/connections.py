"""Findings about clusters and repositories."""

from __future__ import annotations

from .entry import ERROR, WARNING, Entry

ENTRIES = {
    "destination-unknown": Entry(
        ERROR,
        "The destination is not a registered cluster",
        "Register it with gitops.argocd.cluster, or correct the destination. Case and ':443' count.",
    ),
    "destination-disabled": Entry(
        ERROR,
        "The destination is Argo CD's own cluster, which is switched off",
        "Deploy elsewhere, or remove cluster.inClusterEnabled with gitops.argocd.extra_config and restart the "
        "controller.",
    ),
    "cluster-name-duplicate": Entry(
        ERROR,
        "Several clusters have the same name",
        "Rename all but one, with 'server' and 'name' of gitops.argocd.cluster.",
    ),
    "cluster-server-duplicate": Entry(
        WARNING, "Several Secrets register the same address, and any one of them may win", "Delete all but one."
    ),
    "cluster-secret-invalid": Entry(
        ERROR, "Argo CD cannot use a cluster's Secret", "Register the cluster again with gitops.argocd.cluster."
    ),
    "cluster-tls-conflict": Entry(
        ERROR,
        "A cluster has both a CA and 'insecure', a pair that Argo CD refuses",
        "Set 'credentials.validate_certs: true' with gitops.argocd.cluster.",
    ),
    "cluster-field-ignored": Entry(
        WARNING, "Argo CD ignores a field of a cluster's Secret", "Correct the field, or remove it."
    ),
    "cluster-credentials-refused": Entry(
        ERROR,
        "A cluster refuses Argo CD's credentials",
        "Issue new ones, with 'target' and 'rotate: always' of gitops.argocd.cluster.",
    ),
    "cluster-login-failed": Entry(
        ERROR,
        "The program that logs Argo CD in to a cluster fails",
        "Check that it is in the controller's image, and that the pod has the cloud identity that it needs.",
    ),
    "cluster-unreachable": Entry(
        ERROR,
        "Argo CD cannot connect to a cluster",
        "Check the address, the CA and the network as seen from the controller's pod. gitops.argocd.cluster sets "
        "'server' and 'cluster_proxy'.",
    ),
    "token-expired": Entry(
        ERROR, "A token has expired", "Issue a new one. For a cluster, run gitops.argocd.cluster with 'target'."
    ),
    "token-expiring": Entry(
        WARNING,
        "A token expires soon",
        "Issue a new one. For a cluster, run gitops.argocd.cluster with 'target', on a schedule.",
    ),
    "certificate-expired": Entry(ERROR, "A certificate has expired", "Replace it."),
    "certificate-expiring": Entry(WARNING, "A certificate expires soon", "Replace it before then."),
    "repository-credentials-missing": Entry(
        ERROR,
        "A repository wants a login, and no stored credentials match it",
        "Store them with gitops.argocd.repository. If they are stored, the password may be wrong, or their URL or "
        "project may differ. A trailing slash counts.",
    ),
    "repository-credentials-refused": Entry(
        ERROR,
        "A repository refuses the stored credentials",
        "Store valid ones with gitops.argocd.repository, and check that they may read this repository.",
    ),
    "repository-login-damaged": Entry(
        ERROR,
        "A repository's stored key or password is damaged",
        "Store it again with gitops.argocd.repository, which repairs line ends and checks keys.",
    ),
    "repository-host-key-unknown": Entry(
        ERROR,
        "Argo CD does not know the SSH host key of a repository",
        "Get the key from the server's owner, and add it to 'ssh_known_hosts' of gitops.argocd.trust.",
    ),
    "repository-host-key-changed": Entry(
        ERROR,
        "A repository's SSH host key is not the one that Argo CD knows",
        "Ask the server's owner whether it changed. Only then replace it with gitops.argocd.trust.",
    ),
    "repository-certificate-untrusted": Entry(
        ERROR,
        "Argo CD does not trust a repository's certificate",
        "Add its CA to 'tls_certs' of gitops.argocd.trust, under the host's name.",
    ),
    "repository-unreachable": Entry(
        ERROR,
        "Argo CD cannot reach or find a repository",
        "Check the URL, and the network and proxy as seen from the repo server's pod. Some hosts hide a private "
        "repository from those who may not read it.",
    ),
    "repository-secret-invalid": Entry(
        ERROR,
        "Argo CD cannot use a repository's Secret, which can break every Application",
        "Correct or remove the key. gitops.argocd.repository writes values that Argo CD can read.",
    ),
    "repository-duplicate": Entry(
        WARNING, "Several Secrets hold the same repository, and only one of them counts", "Delete all but one."
    ),
    "repository-field-ignored": Entry(
        WARNING, "Argo CD ignores a key of a repository's Secret", "Correct the key, or remove it."
    ),
    "secret-ignored": Entry(
        WARNING,
        "Argo CD does not see a Secret that is meant for it",
        "Keep it in the instance's namespace, with the label argocd.argoproj.io/secret-type set to cluster, "
        "repository or repo-creds.",
    ),
    "trust-entry-ignored": Entry(
        WARNING,
        "Argo CD cannot use a host key, certificate or GPG key that it is meant to trust",
        "Remove the entry, and add it again with gitops.argocd.trust.",
    ),
}

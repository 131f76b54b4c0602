"""Command lines for etcd, kube-apiserver and kube-controller-manager, with all that the lab can spare switched off."""

from __future__ import annotations

from pathlib import Path

from .programs import program

UNUSED_APIS = [
    "certificates.k8s.io/v1",
    "events.k8s.io/v1",
    "flowcontrol.apiserver.k8s.io/v1",
    "node.k8s.io/v1",
    "resource.k8s.io/v1",
    "scheduling.k8s.io/v1",
    "storage.k8s.io/v1",
]
UNUSED_ADMISSION = [
    "CertificateApproval",
    "CertificateSigning",
    "CertificateSubjectRestriction",
    "DefaultIngressClass",
    "DefaultStorageClass",
    "LimitRanger",
    "PersistentVolumeClaimResize",
    "PodSecurity",
    "Priority",
    "ResourceQuota",
    "RuntimeClass",
    "ServiceAccount",
]
SERVICE_ADDRESSES = "10.96.0.0/16"
CONTROLLERS = ["clusterrole-aggregation", "garbagecollector", "namespace", "serviceaccount-token"]


def etcd(folder: Path, port: int, peer_port: int) -> list[str]:
    return [
        program("etcd"),
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls=http://127.0.0.1:{port}",
        f"--advertise-client-urls=http://127.0.0.1:{port}",
        f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
        "--unsafe-no-fsync",
        "--heartbeat-interval=50",
        "--election-timeout=250",
        "--logger=zap",
        "--log-level=error",
    ]


def api_server(folder: Path, port: int, etcd_port: int) -> list[str]:
    return [
        program("kube-apiserver"),
        f"--etcd-servers=http://127.0.0.1:{etcd_port}",
        f"--etcd-prefix=/{folder.name}",
        "--etcd-count-metric-poll-period=0",
        "--etcd-db-metric-poll-interval=0",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        f"--tls-cert-file={folder}/server.crt",
        f"--tls-private-key-file={folder}/server.key",
        f"--client-ca-file={folder}/ca.crt",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={folder}/accounts.key",
        f"--service-account-signing-key-file={folder}/accounts.key",
        f"--service-cluster-ip-range={SERVICE_ADDRESSES}",
        # An aggregated API, such as OLM's package server, learns the user from these headers.
        f"--proxy-client-cert-file={folder}/server.crt",
        f"--proxy-client-key-file={folder}/server.key",
        f"--requestheader-client-ca-file={folder}/ca.crt",
        "--requestheader-allowed-names=kube-apiserver",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        f"--audit-policy-file={folder}/audit-policy.json",
        f"--audit-log-path={folder}/audit.log",
        "--audit-log-maxsize=100000",
        "--endpoint-reconciler-type=none",
        "--enable-priority-and-fairness=false",
        "--profiling=false",
        "--feature-gates=APIServerIdentity=false,SizeBasedListCostEstimate=false",
        "--runtime-config=" + ",".join(f"{api}=false" for api in UNUSED_APIS),
        "--disable-admission-plugins=" + ",".join(UNUSED_ADMISSION),
    ]


def controller_manager(folder: Path) -> list[str]:
    return [
        program("kube-controller-manager"),
        f"--kubeconfig={folder}/lab.kubeconfig",
        "--controllers=" + ",".join(CONTROLLERS),
        f"--service-account-private-key-file={folder}/accounts.key",
        f"--root-ca-file={folder}/ca.crt",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]

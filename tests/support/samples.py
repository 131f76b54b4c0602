"""The variables and files that the examples take for granted."""

from functools import cache

import pyrage
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from lab import pki

from .calls import ROOT
from .examples import GIT_TOKEN
from .keys import ssh_key


def _rsa_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return key.private_bytes(*form).decode()


@cache
def sample_variables():
    authority, age_key = pki.Authority("docs"), pyrage.x25519.Identity.generate()
    certificate, key = authority.issue("argocd.apps.example.com")
    passwords = ("argocd_admin", "aws_key_id", "aws_secret", "backup_passphrase", "export_key", "keycloak_secret")
    return {
        **{
            f"vault_{name}": f"marked-{name}"
            for name in (*passwords, "prometheus_token", "slack_token", "webhook_token")
        },
        "argocd_public_certificate": certificate,
        "backup_folder": "backups",
        "backup_public_key": str(age_key.to_public()),
        "backup_public_keys": [str(age_key.to_public())],
        "company_ca_pem": authority.pem,
        "git_host_keys": f"git.example.com {ssh_key()[1]}\n",
        "gke_ca_pem": authority.pem,
        "pushed_commit": "4f2a9c81d0" * 4,
        "release_public_key": (ROOT / "tests/data/one.asc").read_text(),
        "vault_backup_key": str(age_key),
        "vault_deploy_key": ssh_key()[0],
        "vault_git_token": GIT_TOKEN,
        "vault_github_app_key": _rsa_key(),
        "vault_public_key": key,
    }


def sample_files():
    variables = sample_variables()
    return {
        "company-ca.pem": variables["company_ca_pem"],
        "eks-ca.pem": variables["company_ca_pem"],
        "known_hosts": variables["git_host_keys"],
        "release.asc": variables["release_public_key"],
    }

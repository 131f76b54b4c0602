---
breaking_changes:
  - instance - a certificate or key in ``tls_secrets`` that is damaged or has a passphrase is an error, and the check needs the
    Python library ``cryptography``. Give the whole certificate, and one key without a passphrase.

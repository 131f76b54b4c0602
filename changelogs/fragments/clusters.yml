---
breaking_changes:
  - The Python library ``cryptography`` must be 42.0 or newer. Upgrade it with ``pip install -r requirements.txt``.

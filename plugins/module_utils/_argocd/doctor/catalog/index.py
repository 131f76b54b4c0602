"""Every kind of finding. docs/troubleshooting.md lists the same."""

from __future__ import annotations

from . import access, applications, connections, installation

CATALOG = {**access.ENTRIES, **connections.ENTRIES, **applications.ENTRIES, **installation.ENTRIES}

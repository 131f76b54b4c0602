"""Real Kubernetes control planes on loopback, for tests, the demo and the benchmark. See docs/lab.md."""

from .api import Api, ApiError, Json
from .cluster import Cluster
from .git import Repository
from .lab import Lab
from .waiting import wait_until
from .workloads import manifests

__all__ = ["Api", "ApiError", "Cluster", "Json", "Lab", "Repository", "manifests", "wait_until"]

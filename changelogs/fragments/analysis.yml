---
minor_changes:
  - >-
    rollout - ``analysis`` on a wave judges each cluster by a Prometheus query during the soak. Prometheus is reached
    at a URL with a bearer token, as on OpenShift, or through a Service on the hub or in each cluster. No data, NaN and
    an unreachable Prometheus do not pass. See ``docs/guides/metric-gates.md``.

---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: grafana-operator
  namespace: grafana-operator
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  name: grafana-operator
  channel: v5
  source: community-operators
  sourceNamespace: openshift-marketplace
  installPlanApproval: Automatic

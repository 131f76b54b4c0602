---
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - oauth.yaml
secretGenerator:
  - name: local-users
    namespace: openshift-config
    files:
      - htpasswd=users.htpasswd
    options:
      disableNameSuffixHash: true
      # OpenShift copies this Secret to openshift-authentication, with its labels and annotations.
      # These two travel with the copy, so that Argo CD neither reports nor prunes it.
      annotations:
        argocd.argoproj.io/compare-options: IgnoreExtraneous
        argocd.argoproj.io/sync-options: Prune=false,Delete=false

---
- name: Install Argo CD as a Helm release
  gitops.argocd.helm_install:
    namespace: "{{ install_namespace or omit }}"
    settings: >-
      {{ __install_chart_settings | gitops.argocd.chart_settings
         | gitops.argocd.amended('chart_settings', __argocd_amendments | default('')) | first }}
    each: ["{{ __install_options }}"]

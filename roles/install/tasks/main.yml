---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_install: "{{ install_settings }}"
      argocd_instance: "{{ install_instance }}"
  when: __argocd_site is undefined

- name: Check the settings that may become the chart's values
  gitops.argocd.preflight:
    variables: "{{ __install_chart_settings }}"
  when: __install_method == 'helm' and __argocd_site is undefined

- name: Install the operator
  gitops.argocd.subscription:
    namespace: "{{ install_namespace or omit }}"
    each: ["{{ __install_options }}"]
  when: __install_method == 'olm'

- name: Install Argo CD from upstream manifests
  gitops.argocd.upstream_install:
    namespace: "{{ install_namespace or omit }}"
    each: ["{{ __install_options }}"]
  when: __install_method == 'upstream'

- name: Install Argo CD as a Helm release
  gitops.argocd.helm_install:
    namespace: "{{ install_namespace or omit }}"
    settings: >-
      {{ __install_chart_settings | gitops.argocd.chart_settings
         | gitops.argocd.amended('chart_settings', __argocd_checked.amendments | default('')) | first }}
    each: ["{{ __install_options }}"]
  when: __install_method == 'helm'

- name: Create or adopt the instance
  gitops.argocd.instance:
    namespace: "{{ install_namespace or omit }}"
    each: ["{{ install_instance }}"]
  when: __install_method == 'olm' or install_instance | length > 0

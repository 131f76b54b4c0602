---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
doctor_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
doctor_settings: "{{ argocd_doctor if q('varnames', '^argocd_doctor$') and argocd_doctor else {} }}"
doctor_fail_on: "{{ doctor_settings.fail_on | default(__argocd_fail_on | default('never'), true) }}"

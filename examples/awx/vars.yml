---
awx_organization: Default
# A Git repository that holds the content of project/. For a private one, also set awx_project_credential.
awx_project_url: https://git.example.com/platform/fleet.git
# Built from ../execution-environment/.
awx_image: registry.example.com/platform/argocd-ee:2.0.0
awx_git_username: bot
awx_credentials: [Fleet kubeconfig, Fleet Git login]
# AWX never shows a stored secret, so a run cannot tell whether yours is new. After changing one, run once with true.
awx_update_secrets: false

# Each has a file in project/hubs/.
awx_hubs: [east, west]
# The waves of argocd_rollout, in order.
awx_waves: [canary, production]

awx_schedules:
  - name: Nightly Argo CD backup
    template: Argo CD backup
    rrule: DTSTART:20250101T020000Z RRULE:FREQ=DAILY;INTERVAL=1
    answers: {argocd_hosts: all, backup_name: nightly}
  # It renews a token in the last third of its life.
  - name: Daily Argo CD token renewal
    template: Argo CD clusters
    rrule: DTSTART:20250101T030000Z RRULE:FREQ=DAILY;INTERVAL=1
    answers: {argocd_hosts: all}
  - name: Hourly Argo CD doctor
    template: Argo CD doctor
    rrule: DTSTART:20250101T003000Z RRULE:FREQ=HOURLY;INTERVAL=1
    answers: {argocd_hosts: all, doctor_fail_on: error}
  - name: Nightly Argo CD status
    template: Argo CD status
    rrule: DTSTART:20250101T040000Z RRULE:FREQ=DAILY;INTERVAL=1
    answers: {argocd_hosts: all, status_fail_on_drift: "true"}

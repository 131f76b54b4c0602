{{- $configs := .Values.configs }}
{{- if $configs.cm.create }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-cm" "cm") }}
data: {{ include "settings" . }}
{{- end }}
{{- if $configs.params.create }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-cmd-params-cm" "cmd-params-cm") }}
data: {{ include "parameters" . }}
{{- end }}
{{- if $configs.rbac.create }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-rbac-cm" "rbac-cm") }}
data: {{ omit $configs.rbac "create" "annotations" | toJson }}
{{- end }}
{{- if $configs.ssh.create }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-ssh-known-hosts-cm" "ssh-known-hosts-cm") }}
data:
  ssh_known_hosts: |
    {{- $configs.ssh.knownHosts | nindent 4 }}
    {{- if $configs.ssh.extraHosts }}{{ $configs.ssh.extraHosts | nindent 4 }}{{ end }}
{{- end }}
{{- if $configs.tls.create }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-tls-certs-cm" "tls-certs-cm") }}
{{ if $configs.tls.certificates }}data: {{ toJson $configs.tls.certificates }}{{ end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-gpg-keys-cm" "gpg-keys-cm") }}
{{ if $configs.gpg.keys }}data: {{ toJson $configs.gpg.keys }}{{ end }}
{{- if $configs.secret.createSecret }}
---
apiVersion: v1
kind: Secret
{{ include "metadata" (list . "argocd-secret" "secret") }}
{{- if $configs.secret.extra }}
data:
  {{- range $key, $text := $configs.secret.extra }}
  {{ $key }}: {{ b64enc $text }}
  {{- end }}
{{- end }}
{{- end }}
{{- $notifications := .Values.notifications }}
{{- if and $notifications.enabled $notifications.cm.create }}
{{- $url := $notifications.argocdUrl | default (printf "https://%s" .Values.global.domain) }}
{{- $data := dict "context" (printf "%s\n" (merge (dict "argocdUrl" $url) $notifications.context | toYaml)) }}
{{- if $notifications.subscriptions }}
{{- $_ := set $data "subscriptions" (printf "%s\n" (toYaml $notifications.subscriptions)) }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list . "argocd-notifications-cm" "notifications-controller") }}
data: {{ merge $data $notifications.notifiers $notifications.templates $notifications.triggers | toJson }}
{{- end }}
{{- if and $notifications.enabled $notifications.secret.create }}
---
apiVersion: v1
kind: Secret
{{ include "metadata" (list . "argocd-notifications-secret" "notifications-controller") }}
stringData: {{ if $notifications.secret.items }}{{ toJson $notifications.secret.items }}{{ end }}
{{- end }}
{{- range .Values.extraObjects }}
---
{{ toYaml . }}
{{- end }}

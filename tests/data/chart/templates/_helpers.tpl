{{- define "prefix" -}}
{{ .Release.Name }}{{ if not (contains "argocd" .Release.Name) }}-argocd{{ end }}
{{- end }}

{{/* Takes a list: the root, the object's name, and what it belongs to. */}}
{{- define "metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ index . 1 }}
  labels:
    app.kubernetes.io/name: argocd-{{ index . 2 }}
    app.kubernetes.io/component: {{ index . 2 }}
    app.kubernetes.io/instance: {{ $root.Release.Name }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
    app.kubernetes.io/part-of: argocd
    helm.sh/chart: {{ $root.Chart.Name }}-{{ $root.Chart.Version }}
{{- end }}

{{/* An empty value leaves its key out. */}}
{{- define "settings" -}}
{{- $data := dict "url" (printf "https://%s" .Values.global.domain) -}}
{{- range $key, $value := omit .Values.configs.cm "create" "annotations" -}}
{{- $_ := set $data $key (toString $value) -}}
{{- if eq (toString $value) "" }}{{ $_ = unset $data $key }}{{ end -}}
{{- end -}}
{{ toJson $data }}
{{- end }}

{{- define "parameters" -}}
{{- $data := dict "repo.server" (printf "%s-repo-server:8081" (include "prefix" .)) -}}
{{- range list "controller" "server" "reposerver" -}}
{{- $_ := set $data (printf "%s.log.level" .) "info" -}}
{{- end -}}
{{- range $key, $value := omit .Values.configs.params "create" "annotations" -}}
{{- $_ := set $data $key (toString $value) -}}
{{- end -}}
{{ toJson $data }}
{{- end }}

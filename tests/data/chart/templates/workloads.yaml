{{- $prefix := include "prefix" . }}
{{- $account := .Values.controller.serviceAccount.name | default (printf "%s-application-controller" $prefix) }}
{{- $components := list "application-controller" "applicationset-controller" "repo-server" "server" }}
{{- if .Values.notifications.enabled }}{{ $components = append $components "notifications-controller" }}{{ end }}
{{- range $component := $components }}
{{- $isController := eq $component "application-controller" }}
{{- $labels := dict "app.kubernetes.io/name" (print "argocd-" $component) "app.kubernetes.io/instance" $.Release.Name }}
---
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $isController }}
{{ include "metadata" (list $ (printf "%s-%s" $prefix $component) $component) }}
spec:
  replicas: {{ ternary $.Values.server.replicas 1 (eq $component "server") }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations:
        checksum/cm: {{ include "settings" $ | sha256sum }}
        checksum/cmd-params: {{ include "parameters" $ | sha256sum }}
    spec:
      {{- if $isController }}
      serviceAccountName: {{ $account }}
      {{- end }}
      containers:
        - name: {{ $component }}
          image: {{ $.Values.global.image.repository }}:{{ $.Values.global.image.tag | default $.Chart.AppVersion }}
          args: [/usr/local/bin/argocd-{{ $component }}]
          {{- if eq $component "repo-server" }}
          env:
            - name: ARGOCD_REPO_SERVER_LOGLEVEL
              valueFrom:
                configMapKeyRef: {name: argocd-cmd-params-cm, key: reposerver.log.level, optional: true}
          {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ include "metadata" (list . (print $prefix "-server") "server") }}
spec:
  ports:
    - {name: http, port: 80}
    - {name: https, port: 443}
---
apiVersion: v1
kind: ServiceAccount
{{ include "metadata" (list . $account "application-controller") }}
{{- range $kind := ternary (list "Role" "ClusterRole") (list "Role") .Values.createClusterRoles }}
{{- $name := print $prefix "-application-controller" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "metadata" (list $ $name "application-controller") }}
rules:
  {{- if eq $kind "ClusterRole" }}
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  {{- else }}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "metadata" (list $ $name "application-controller") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $.Release.Namespace }}}
{{- end }}

{{- /* What ClusterTriggerAuthentications name, and the accounts that upswell may get tokens for. */}}
{{- if .Values.rbac.create }}
{{- $role := dict "root" . "suffix" "credentials" "kind" "Role" "namespace" (include "upswell.clusterObjectNamespace" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "upswell.metadata" $role }}
rules:
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts]
    verbs: [get]
  {{- include "upswell.readSecrets" . | nindent 2 }}
{{- include "upswell.binding" $role }}

{{- $accounts := list }}
{{- range .Values.permissions.operator.restrict.serviceAccountTokenCreationRoles }}
  {{- $accounts = append $accounts (pick . "namespace" "name") }}
{{- end }}
{{- range uniq $accounts }}
{{- $role := dict "root" $ "suffix" (print "token-" .name) "kind" "Role" "namespace" .namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "upswell.metadata" $role }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [{{ quote .name }}]
    verbs: [create]
{{- include "upswell.binding" $role }}
{{- end }}
{{- end }}

{{- define "brood.name" -}}
{{- ternary .Release.Name (printf "%s-brood" .Release.Name) (contains "brood" .Release.Name) -}}
{{- end -}}

{{- define "brood.selector" -}}
app.kubernetes.io/name: brood
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "brood.metadata" -}}
name: {{ include "brood.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "brood.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{/* The options that follow from other values. Ducklings get 80% of the memory. */}}
{{- define "brood.options" -}}
data: /var/lib/brood/data
pg: 0.0.0.0:5433
http: 0.0.0.0:8433
peer: $(POD_IP):7433
node_name: $(POD_NAME)
store: {{ required "store.url is required" .Values.store.url | quote }}
cores: {{ .Values.node.cores | int }}
memory: {{ div (mul .Values.node.memoryGiB 1024 80) 100 }}MiB
store_cache: {{ .Values.node.cacheGiB | int }}GiB
spill: {{ .Values.node.spillGiB | int }}GiB
drain_timeout: {{ .Values.shutdown.drainSeconds | int }}s
{{- if .Values.tls.existingSecret }}
tls_cert: /etc/brood/tls/tls.crt
tls_key: /etc/brood/tls/tls.key
{{- end }}
{{- end -}}

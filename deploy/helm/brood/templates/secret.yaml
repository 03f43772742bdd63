{{- if not (and .Values.catalog.existingSecret .Values.store.existingSecret) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "brood.metadata" . | nindent 2 }}
data:
  {{- if not .Values.catalog.existingSecret }}
  url: {{ required "catalog.url or catalog.existingSecret is required" .Values.catalog.url | b64enc }}
  {{- end }}
  {{- if not .Values.store.existingSecret }}
  {{- range list "accessKeyId" "secretAccessKey" }}
  {{ . }}: {{ get $.Values.store . | required (printf "store.%s or store.existingSecret is required" .) | b64enc }}
  {{- end }}
  {{- end }}
{{- end }}

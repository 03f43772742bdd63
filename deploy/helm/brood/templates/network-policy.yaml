{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "brood.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "brood.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: peer}]
      from:
        - podSelector:
            matchLabels:
              {{- include "brood.selector" . | nindent 14 }}
    - ports: [{port: postgres}, {port: https}]
      {{- with .Values.networkPolicy.clients }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}

apiVersion: v1
kind: Service
metadata:
  {{- include "brood.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "brood.selector" . | nindent 4 }}
  ports:
    - {name: postgres, port: {{ .Values.service.postgresPort }}, targetPort: postgres}
    - {name: https, port: {{ .Values.service.httpPort }}, targetPort: https}

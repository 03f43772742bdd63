apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "brood.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  # A pod that is not ready serves nobody, so it need not hold up a machine's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "brood.selector" . | nindent 6 }}

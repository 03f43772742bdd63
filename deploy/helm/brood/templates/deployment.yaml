{{- $name := include "brood.name" . }}
{{- $node := .Values.node }}
{{- $disk := printf "%dGi" (add $node.cacheGiB $node.spillGiB $node.scratchGiB) }}
{{- $options := include "brood.options" . | fromYaml }}
{{- range $option, $value := .Values.options }}
  {{- if or (hasKey $options $option) (eq $option "catalog") (regexMatch "^s3_(endpoint|region|.*key)" $option) }}
    {{- fail (printf "options.%s cannot be set: it follows from the chart's other values" $option) }}
  {{- end }}
  {{- $_ := set $options $option $value }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "brood.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "brood.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "brood.selector" . | nindent 8 }}
      annotations:
        # Replaces the pods when a credential changes.
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # After the drain, a node stops its ducklings and leaves the cluster.
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.drainSeconds 15 }}
      automountServiceAccountToken: false
      # Kubernetes would otherwise set BROOD_ variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: brood
          image: {{ required "image.repository is required" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: BROOD_CATALOG
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.catalog.existingSecret | default $name | quote }}
                  key: url
            - name: AWS_ACCESS_KEY_ID
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.store.existingSecret | default $name | quote }}
                  key: accessKeyId
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.store.existingSecret | default $name | quote }}
                  key: secretAccessKey
            - name: AWS_REGION
              value: {{ .Values.store.region | quote }}
            {{- with .Values.store.endpoint }}
            - name: AWS_ENDPOINT_URL
              value: {{ . | quote }}
            {{- end }}
            {{- range $option, $value := $options }}
            - name: BROOD_{{ upper $option }}
              {{- /* Through JSON, or Helm would write a million as 1e+06. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
          ports:
            - {name: postgres, containerPort: 5433}
            - {name: https, containerPort: 8433}
            - {name: peer, containerPort: 7433}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 1
            failureThreshold: 120
          # Does not depend on the catalog, whose outage no restart would mend.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          lifecycle:
            preStop:
              sleep: {seconds: {{ .Values.shutdown.delaySeconds }}}
          # No limit on CPU: a throttled gateway could miss the renewal of its lease.
          resources:
            requests:
              cpu: {{ $node.cores }}
              memory: {{ $node.memoryGiB }}Gi
              {{- if not $node.storageClass }}
              ephemeral-storage: {{ $disk }}
              {{- end }}
            limits:
              memory: {{ $node.memoryGiB }}Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/brood}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/brood/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: cache
          {{- if $node.storageClass }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ $node.storageClass | quote }}
                resources:
                  requests: {storage: {{ $disk }}}
          {{- else }}
          emptyDir: {sizeLimit: {{ $disk }}}
          {{- end }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret: {secretName: {{ . | quote }}, defaultMode: 0440}
        {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "brood.selector" $ | nindent 14 }}
        {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}

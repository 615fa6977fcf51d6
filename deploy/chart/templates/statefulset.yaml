{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- /* The kubelet does not verify a certificate, so the probes need no more than this. */ -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.secrets.tls) -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "ccw.name" . }}
  labels: {{- include "ccw.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ include "ccw.name" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "ccw.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "ccw.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "kubectl.kubernetes.io/default-container" "ccw") .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add (int .Values.shutdownSeconds) 10 }}
      automountServiceAccountToken: false
      # Or else a Service's name could turn into a CCW_* variable.
      enableServiceLinks: false
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- else }} []
        {{- end }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        {{- with .Values.uid }}
        runAsUser: {{ int . }}
        runAsGroup: {{ int . }}
        fsGroup: {{ int . }}
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # An emptyDir lacks the sticky bit that /tmp must have, so /tmp is a folder inside it.
      initContainers:
        - name: tmp
          image: {{ $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [install, --directory, --mode=1777, /volume/tmp]
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /volume}
      containers:
        - name: ccw
          image: {{ $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --name=agent
            - "--"
            {{- /* Kubernetes would expand $(NAME), and could put a secret into the text. */}}
            {{- range .Values.claudeArgs }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          {{- with .Values.secrets.env }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - {name: CCW_STATE_DIR, value: /var/lib/ccw}
            - {name: CCW_LOG_TRANSCRIPT, value: {{ quote .Values.logTranscript }}}
            - {name: CCW_STREAM_POLICY, value: {{ quote .Values.streamPolicy }}}
            - {name: CCW_MAX_EVENT_BYTES, value: {{ int .Values.maxEventBytes | quote }}}
            - {name: CCW_BOOT_SECONDS, value: {{ int .Values.bootSeconds | quote }}}
            - {name: CCW_SHUTDOWN_SECONDS, value: {{ int .Values.shutdownSeconds | quote }}}
            {{- /* Variables, which ccw hides from the agent. It could read a mounted file. */}}
            {{- range $name, $secret := dict "CCW_API_TOKEN" .Values.secrets.apiToken "CCW_CALLBACK_SECRET" .Values.secrets.callbackSecret "CCW_BACKUP_KEY" .Values.secrets.backupKey }}
            {{- /* The brackets allow for a value that is missing, as after `helm upgrade --reuse-values`. */}}
            {{- if ($secret).name }}
            - name: {{ $name }}
              valueFrom:
                secretKeyRef: {{ toJson $secret }}
            {{- end }}
            {{- end }}
            {{- with .Values.setup }}
            - {name: CCW_SETUP, value: {{ replace "$" "$$" . | toJson }}}
            {{- end }}
            {{- with .Values.backupUrl }}
            {{- $_ := required "backupUrl needs secrets.backupKey.name" ($.Values.secrets.backupKey).name }}
            {{- /* Every pod's session is called agent, so each pod has a folder of its own in the store. */}}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: CCW_BACKUP_URL, value: {{ printf "%s/%s/$(POD_NAME)" (trimSuffix "/" .) $.Release.Namespace | quote }}}
            {{- end }}
            {{- if .Values.secrets.files }}
            - {name: CCW_SECRET_FILES, value: /secrets}
            {{- end }}
            {{- if .Values.secrets.tls }}
            - {name: CCW_TLS_CERT_FILE, value: /etc/ccw-tls/tls.crt}
            - {name: CCW_TLS_KEY_FILE, value: /etc/ccw-tls/tls.key}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # Outlasts ccw's own limits, of which a set-up's is 1800 s, so that a failed boot ends with its cause in the log.
          startupProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: {{ add (int .Values.bootSeconds) 30 (ternary 1800 0 (not (empty .Values.setup))) (ternary 300 0 (not (empty .Values.backupUrl))) }}
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          # Patient, since the agent's tools share the pod's CPU and a restart fails the running turn.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: home, mountPath: /home/agent}
            - {name: state, mountPath: /var/lib/ccw}
            - {name: tmp, mountPath: /tmp, subPath: tmp}
            {{- if .Values.secrets.tls }}
            - {name: tls, mountPath: /etc/ccw-tls, readOnly: true}
            {{- end }}
            {{- range $index, $name := .Values.secrets.files }}
            - {name: secret-{{ $index }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- with .Values.secrets.tls }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range $name, $volume := .Values.volumes }}
        {{- if not $volume.persistent }}
        - {name: {{ $name }}, emptyDir: {sizeLimit: {{ $volume.size }}}}
        {{- end }}
        {{- end }}
        {{- range $index, $name := .Values.secrets.files }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ quote $name }}}}
        {{- end }}
  volumeClaimTemplates:
    {{- range $name, $volume := .Values.volumes }}
    {{- if $volume.persistent }}
    - metadata: {name: {{ $name }}}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $volume.size }}}
    {{- end }}
    {{- end }}

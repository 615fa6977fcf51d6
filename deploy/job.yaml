# One prompt as a Job, which fails if the turn does. Set the image to where you pushed it.
apiVersion: batch/v1
kind: Job
metadata:
  name: ccw-once
spec:
  # A second try would repeat whatever the first one did. With CCW_BACKUP_URL and a --name of this Job's own,
  # it goes on where the first was cut off, so raise this then.
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      # An emptyDir lacks the sticky bit that /tmp must have, so /tmp is a folder inside it.
      initContainers:
        - name: tmp
          image: ccw:0.3.0
          command: [install, --directory, --mode=1777, /volume/tmp]
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /volume}
      containers:
        - name: ccw
          image: ccw:0.3.0
          args:
            - --prompt=Write a haiku about log files to haiku.txt, then read it back to me.
            - --once
            - "--"
            # Nobody is there to approve: allow these tools, and refuse whatever else would ask.
            - --permission-mode=dontAsk
            - --allowedTools=Read,Write
          envFrom:
            - secretRef: {name: claude}
          env:
            - {name: CCW_MAX_EVENT_BYTES, value: "120000"}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: home, mountPath: /home/agent}
            - {name: tmp, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: workspace, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}

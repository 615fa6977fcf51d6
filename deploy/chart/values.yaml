# Agents. Each has its own pod, name and volumes.
replicas: 1

image:
  # Where you pushed the result of `make image`.
  repository: ccw
  # Empty for the chart's version.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Secrets that already exist in the namespace. The chart makes none.
secrets:
  # Each key of this Secret becomes a variable: ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, GH_TOKEN, ...
  env: ""
  # The bearer token for /v1. Without it or OIDC, /v1 refuses everyone.
  apiToken: {name: "", key: token}
  # The key that signs callbacks.
  callbackSecret: {name: "", key: secret}
  # The random secret that encrypts the backup, of 32 characters or more.
  backupKey: {name: "", key: key}
  # Mounted at /secrets/NAME for the agent to read. Their values are masked.
  files: []
  # A kubernetes.io/tls Secret, with which port 8080 serves only TLS. The agent can read its key, so use it
  # for nothing else. Have it name RELEASE.NAMESPACE.svc, and *.RELEASE.NAMESPACE.svc for single pods.
  tls: ""

# claude's own arguments, such as [--permission-mode, acceptEdits]. The chart chooses no mode and no model.
claudeArgs: []

# A shell command that runs at each start, before claude. It is how an empty workspace gets its clone.
setup: ""
# An s3://, gs:// or az:// URL. Each pod keeps its session below it, in NAMESPACE/POD, and goes on from there.
# With it, no volume needs to be persistent. Give the store's credentials in secrets.env, or by a service account.
backupUrl: ""

logTranscript: true
# full, or rationale for prose only.
streamPolicy: full
# Longer events are split. This fits Loki's 256 KiB even when a collector quotes the line, which can double it.
maxEventBytes: 120000
bootSeconds: 60
# The pod's grace period is 10 seconds longer.
shutdownSeconds: 20
# More variables, as in a container: other CCW_* settings, a proxy, Bedrock or Vertex.
env: []

# A volume that is not persistent lasts as long as its pod. Without a backup, a new pod resumes the conversation
# only if home and state are both persistent. The storage must support fsGroup, which hostPath does not.
# An empty storageClass is the cluster's default.
# Kubernetes refuses a change of size by `helm upgrade` alone: see "Growing a volume" in docs/deploy.md.
volumes:
  workspace: {persistent: true, size: 10Gi, storageClass: ""}
  home: {persistent: true, size: 2Gi, storageClass: ""}
  state: {persistent: true, size: 1Gi, storageClass: ""}

# Leaves room for light tools. Raise it for an agent that builds or tests large projects.
resources:
  requests: {cpu: 100m, memory: 512Mi}
  limits: {memory: 2Gi}

# The uid and gid. null lets a cluster that assigns them do so.
uid: 10001
# For a cloud identity. The account's Kubernetes token is never mounted.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

networkPolicy:
  enabled: false
  # The peers that may reach the API and /metrics. Empty lets nobody in.
  from: []
  # Also lets an agent reach the EKS Pod Identity agent on its node, for AWS credentials.
  eksPodIdentity: false
  # What an agent may reach: DNS, and HTTPS anywhere.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 443, protocol: TCP}

serviceMonitor:
  enabled: false
  interval: 30s
  # Under secrets.tls. Empty trusts that Secret's ca.crt, for the name RELEASE.NAMESPACE.svc.
  tlsConfig: {}
  labels: {}

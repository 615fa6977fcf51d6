# Every option of the chart that is off by default, switched on.
replicas: 2
image: {repository: example.invalid/ccw, pullSecrets: [pull]}
secrets:
  env: claude
  apiToken: {name: ccw}
  callbackSecret: {name: ccw}
  backupKey: {name: ccw}
  files: [vertex]
  tls: ccw-tls
claudeArgs: [--append-system-prompt, "Use $(pwd): always.\nThanks"]
setup: test -d .git || git clone "$REPOSITORY" .
backupUrl: s3://agents/backups
logTranscript: false
streamPolicy: rationale
maxEventBytes: 2000000
shutdownSeconds: 45
env:
  - {name: CLAUDE_CODE_USE_VERTEX, value: "1"}
volumes:
  workspace: {persistent: false}
  home: {persistent: false}
  state: {persistent: false}
uid: null
serviceAccountName: default
podAnnotations: {owner: me}
podLabels: {team: one}
nodeSelector: {pool: agents}
tolerations: [{key: agents, operator: Exists}]
networkPolicy:
  enabled: true
  eksPodIdentity: true
  from: [{podSelector: {matchLabels: {role: orchestrator}}}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}

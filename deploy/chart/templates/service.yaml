# Headless: a turn belongs to one agent, so each is reached by its own name and never through a balancer.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "ccw.name" . }}
  labels: {{- include "ccw.labels" . | nindent 4 }}
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  # So that a pod's name resolves, and it is scraped, while it boots and while it stops.
  publishNotReadyAddresses: true
  selector: {{- include "ccw.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}

apiVersion: v2
name: ccw
description: Claude Code agents under ccw, one to a pod
type: application
# Both follow wrapper/__init__.py, and a test holds them to it.
version: 0.3.0
appVersion: 0.3.0

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "planwarden.metadata" . | nindent 2 }}
data:
  {{ include "planwarden.file" . }}: |
    {{- include "planwarden.config" . | nindent 4 }}

{{- if eq .Values.mode "server" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "planwarden.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "planwarden.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
{{- end }}

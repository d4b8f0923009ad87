{{/* A StatefulSet's name may have 52 characters. */}}
{{- define "planwarden.name" -}}
{{- ternary .Release.Name (printf "%s-planwarden" .Release.Name) (contains "planwarden" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "planwarden.selector" -}}
app.kubernetes.io/name: planwarden
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "planwarden.metadata" -}}
name: {{ include "planwarden.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "planwarden.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{- define "planwarden.file" -}}
{{- ternary "agent.yaml" "planwarden.yaml" (eq .Values.mode "agent") -}}
{{- end -}}

{{/* The configuration file: the user's config, plus the settings that must match the pod. */}}
{{- define "planwarden.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $limits := $config.limits | default dict -}}
{{- if or (hasKey $config "listen") (hasKey $config "data_dir") -}}
{{- fail "the chart sets config.listen and config.data_dir: leave them out, and see service.port and persistence" -}}
{{- end -}}
{{- if or (hasKey $limits "drain") (hasKey $limits "grace") -}}
{{- fail "set drainSeconds and graceSeconds in place of config.limits.drain and config.limits.grace, so that the pod is given that long" -}}
{{- end -}}
{{- $fixed := dict "data_dir" "/var/lib/planwarden" -}}
{{- if eq .Values.mode "agent" -}}
{{- if not (and $config.server $config.token $config.repos) -}}
{{- fail "an agent needs config.server, config.token and config.repos: see docs/agents.md" -}}
{{- end -}}
{{- if and (gt (int .Values.replicas) 1) (not $config.secret_key) -}}
{{- fail "several agents need config.secret_key, so that each can apply the others' plans" -}}
{{- end -}}
{{- if .Values.ingress.host -}}
{{- fail "an agent only connects outward: leave out ingress.host" -}}
{{- end -}}
{{- else -}}
{{- $_ := set $fixed "listen" ":4141" -}}
{{- if and (gt (int .Values.replicas) 1) (not $config.redis_url) -}}
{{- fail "several replicas need config.redis_url: without it each has locks of its own, and all would run the same apply" -}}
{{- end -}}
{{- if and $config.redis_url (not $config.secret_key) -}}
{{- fail "config.redis_url needs config.secret_key, so that every replica can decrypt saved plans" -}}
{{- end -}}
{{- end -}}
{{- $limits = merge (dict "drain" (printf "%ds" (int .Values.drainSeconds)) "grace" (printf "%ds" (int .Values.graceSeconds))) $limits -}}
{{- /* Helm reads YAML 1.1, in which a chat's key `on` is true, and the sandbox's mode `off` false. */ -}}
{{- range $section := prepend ($config.repos | default list) $config -}}
{{- range $chat := $section.chat -}}
{{- if hasKey $chat "true" -}}
{{- $_ := unset (set $chat "on" (get $chat "true")) "true" -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if eq (toString ($config.sandbox | default dict).mode) "false" -}}
{{- $_ := set $config.sandbox "mode" "off" -}}
{{- end -}}
{{- merge $fixed (dict "limits" $limits) (omit $config "limits") | toYaml -}}
{{- end -}}

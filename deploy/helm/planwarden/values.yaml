# No image is published: build the Dockerfile, and push it to a registry of yours.
image:
  repository: planwarden
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# `server`, or `agent` to run an agent for a server elsewhere. An agent has no Service and no Ingress.
mode: server

# Several servers need config.redis_url and config.secret_key. Several agents need config.secret_key.
replicas: 1

# planwarden.yaml, which needs `forges` and `repos`, or agent.yaml, which needs `server`,
# `token` and `repos`. It becomes a ConfigMap, so write each secret as a reference.
# The chart sets listen, data_dir, limits.drain and limits.grace.
# Quote the values under `env`: Helm turns 1.10 into 1.1, and off into false.
config: {}

# A Secret that you have made. Each of its keys is a variable, for ${KEY}, and
# a file in /etc/planwarden, for ${file:KEY}, ca_file and `files`.
existingSecret: planwarden

# A terminating pod waits drainSeconds for its applies, then interrupts them and waits graceSeconds more. Its
# termination grace period is the sum of both, plus two minutes.
drainSeconds: 1800
graceSeconds: 120

# Each replica has a volume of its own, which is kept after `helm uninstall`.
persistence:
  size: 10Gi
  storageClass: ""

service:
  type: ClusterIP
  port: 4141

ingress:
  # Empty for no Ingress.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}
  # Use [/webhooks] to publish only the webhooks. Agents need /agent.
  paths: [/]

# The engines and their providers run in the pod. Reaching a memory limit kills an apply.
resources:
  requests:
    cpu: 250m
    memory: 512Mi

extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

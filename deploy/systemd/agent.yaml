# The configuration of planwarden's agent. Every key is in docs/agents.md.
# Each ${file:NAME} is a file beside this one. For a proxy, put HTTPS_PROXY=URL in agent.env there.

server: https://planwarden.example.com
token: ${file:agent.token}
# The only folder that the systemd unit lets the agent write.
data_dir: /var/lib/planwarden-agent

repos:
  - match: acme/**
    # Any unreviewed plan can read `env`, so give it credentials that cannot write.
    # env:
    #   PROXMOX_VE_API_TOKEN: ${file:read.token}
    # apply_env:
    #   PROXMOX_VE_API_TOKEN: ${file:apply.token}

# planwarden's configuration. Each ${NAME} comes from planwarden.env, beside this file.
# Every key is in docs/configuration.md. After a change, run `systemctl reload planwarden`.

# For webhooks, put a TLS proxy in front of this address, or listen on 0.0.0.0:4141.
listen: 127.0.0.1:4141
# The only folder that the systemd unit lets planwarden write.
data_dir: /var/lib/planwarden

forges:
  gitlab: # or github, or gitea
    url: https://gitlab.example.com
    token: ${FORGE_TOKEN}
    webhook_secret: ${WEBHOOK_SECRET}

repos:
  - match: infra/**
    # Any unreviewed plan can read `env`, so give it credentials that cannot write.
    # env:
    #   PROXMOX_VE_API_TOKEN: ${PVE_READ_TOKEN}
    # apply_env:
    #   PROXMOX_VE_API_TOKEN: ${PVE_WRITE_TOKEN}

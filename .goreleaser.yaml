# `make dist` builds the archives and the .deb into dist/, and publishes nothing.
version: 2
project_name: planwarden

before:
  hooks:
    - scripts/completions.sh

builds:
  - main: ./cmd/planwarden
    env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [nomsgpack]
    ldflags: ["-s -w -X main.version={{ .Version }}"]

# Between tags, a later build has a higher version, so that apt takes it for an upgrade.
snapshot:
  version_template: >-
    {{ if eq .Summary .Tag }}{{ .Version }}{{ else }}{{ incpatch .Version }}-dev{{ .Now.Format "20060102150405" }}{{ end }}

archives:
  - files:
      - LICENSE
      - README.md
      - docs/**/*
      - docs/*.md
      - deploy/systemd/*
      - deploy/prometheus/alerts.yaml
      - {src: bin/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    maintainer: The planwarden authors <planwarden@example.invalid>
    description: |-
      merge-request bot for OpenTofu, Terraform and Terragrunt
      Plans each merge request, says what it would destroy, and applies it on request.
    license: Apache-2.0
    section: admin
    dependencies: ["git (>= 1:2.38)", ca-certificates, init-system-helpers]
    recommends: [openssh-client]
    suggests: [tofu, redis-server]
    deb:
      predepends: [adduser]
    scripts:
      preinstall: deploy/deb/preinst
      postinstall: deploy/deb/postinst
      preremove: deploy/deb/prerm
      postremove: deploy/deb/postrm
    contents:
      - {dst: /etc/planwarden, type: dir, file_info: {mode: 0750, group: planwarden}}
      - {src: deploy/systemd/planwarden.yaml, dst: /etc/planwarden/planwarden.yaml, type: config, file_info: &private {mode: 0640, group: planwarden}}
      - {src: deploy/systemd/planwarden.env, dst: /etc/planwarden/planwarden.env, type: config, file_info: *private}
      - {src: deploy/systemd/planwarden.service, dst: /usr/lib/systemd/system/planwarden.service, file_info: &public {mode: 0644}}
      - {src: deploy/systemd/agent.yaml, dst: /etc/planwarden/agent.yaml, type: config, file_info: *private}
      - {src: deploy/systemd/planwarden-agent.service, dst: /usr/lib/systemd/system/planwarden-agent.service, file_info: *public}
      - {src: bin/completions/planwarden.bash, dst: /usr/share/bash-completion/completions/planwarden, file_info: *public}
      - {src: bin/completions/planwarden.zsh, dst: /usr/share/zsh/vendor-completions/_planwarden, file_info: *public}
      - {src: bin/completions/planwarden.fish, dst: /usr/share/fish/vendor_completions.d/planwarden.fish, file_info: *public}
      - {src: deploy/prometheus/alerts.yaml, dst: /usr/share/planwarden/alerts.yaml, file_info: *public}
      - {src: LICENSE, dst: /usr/share/doc/planwarden/copyright, file_info: *public}
      - {src: README.md, dst: /usr/share/doc/planwarden/README.md, file_info: *public}
      - {src: docs, dst: /usr/share/doc/planwarden/docs}

changelog:
  disable: true
release:
  disable: true

name: planwarden
description: Plans a pull request with OpenTofu or Terraform, and comments on what it would destroy. It never applies.
branding:
  icon: shield
  color: orange

inputs:
  token:
    description: "The token for fetching and commenting. It needs `contents: read` and `pull-requests: write`. OpenTofu and Terraform do not get it."
    default: ${{ github.token }}
  install:
    description: "Programs to install at pinned versions, separated by spaces: tofu, terraform, terragrunt. Leave it empty to use those already installed."
    default: tofu
  fail-on:
    description: "Fail the job on a finding of this severity or higher: info, warn, confirm, block or never."
    default: block
  plans:
    description: "Plan files to review instead of planning, one `[ROOT=]FILE` per line."
    default: ""
  files:
    description: "Files that the plan needs and that are not in git, one `DEST[=SOURCE]` per line."
    default: ""
  submodule-hosts:
    description: "Hosts that submodules may come from, in addition to your Git host, one per line."
    default: ""
  name:
    description: A name for this job's comment, if several jobs comment.
    default: ""
  comment:
    description: Set it to false to write only the log and the job summary.
    default: "true"

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false

    - name: Build planwarden
      shell: bash
      env:
        PLANWARDEN_INSTALL: ${{ inputs.install }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        CGO_ENABLED=0 go build -trimpath -buildvcs=false -o bin/planwarden ./cmd/planwarden
        read -ra programs <<<"$PLANWARDEN_INSTALL"
        scripts/tools.sh "${programs[@]}"

    # Inputs reach the script as variables, so that none can be run as code.
    - name: Plan
      shell: bash
      env:
        PLANWARDEN_TOKEN: ${{ inputs.token }}
        PLANWARDEN_FAIL_ON: ${{ inputs.fail-on }}
        PLANWARDEN_PLANS: ${{ inputs.plans }}
        PLANWARDEN_FILES: ${{ inputs.files }}
        PLANWARDEN_SUBMODULE_HOSTS: ${{ inputs.submodule-hosts }}
        PLANWARDEN_NAME: ${{ inputs.name }}
        PLANWARDEN_COMMENT: ${{ inputs.comment }}
      run: |
        args=(--fail-on "$PLANWARDEN_FAIL_ON" --name "$PLANWARDEN_NAME")
        [ "$PLANWARDEN_COMMENT" != false ] || args+=(--no-comment)
        while read -r file; do [ -z "$file" ] || args+=(--file "$file"); done <<<"$PLANWARDEN_FILES"
        while read -r host; do [ -z "$host" ] || args+=(--submodule-host "$host"); done <<<"$PLANWARDEN_SUBMODULE_HOSTS"
        args+=(--)
        while read -r plan; do [ -z "$plan" ] || args+=("$plan"); done <<<"$PLANWARDEN_PLANS"
        PATH="$GITHUB_ACTION_PATH/.tools/bin:$PATH" "$GITHUB_ACTION_PATH/bin/planwarden" ci "${args[@]}"

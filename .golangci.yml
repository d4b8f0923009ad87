version: "2"
run:
  build-tags: [nomsgpack, packaging]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - lll
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # The import rules of docs/architecture.md. A package is a prefix unless it ends in $, and the longest match wins.
    depguard:
      rules:
        # Of the forge, it may have the types and no adapter.
        lifecycle:
          list-mode: lax
          files:
            - "${base-path}/internal/lifecycle/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/config
            - github.com/planwarden/planwarden/internal/forge$
            - github.com/planwarden/planwarden/internal/lifecycle
            - github.com/planwarden/planwarden/internal/plan
            - github.com/planwarden/planwarden/internal/repo/survey
            - github.com/planwarden/planwarden/internal/store$
            - github.com/planwarden/planwarden/internal/support/hashing
            - github.com/planwarden/planwarden/internal/support/markdown
            - github.com/planwarden/planwarden/internal/support/retry
            - github.com/planwarden/planwarden/internal/support/sets
            - github.com/planwarden/planwarden/internal/support/wording
            - github.com/planwarden/planwarden/rules
          deny:
            - pkg: github.com/planwarden/planwarden
              desc: the lifecycle only decides, so have a worker do this and pass in the facts
            - pkg: net$
              desc: a transaction must not reach the network
            - pkg: net/http
              desc: a transaction must not reach the network
            - pkg: os
              desc: a transaction must not touch a file or start a process
        workers:
          list-mode: lax
          files:
            - "${base-path}/bot/*/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/bot/work$
          deny:
            - pkg: github.com/planwarden/planwarden/bot
              desc: workers never import each other, so share it through bot/work or wire it in package bot
        executor:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/internal/executor/**"
            - "!${base-path}/internal/cli/**"
            - "!${base-path}/internal/testbed/**"
            - "!${base-path}/cmd/**"
            - "!${base-path}/demo/**"
          deny:
            - pkg: github.com/planwarden/planwarden/internal/executor/
              desc: go through the interfaces of internal/executor
            - pkg: github.com/planwarden/planwarden/internal/proxmox
              desc: go through the interfaces of internal/executor
            - pkg: github.com/planwarden/planwarden/internal/repo/git
              desc: go through the interfaces of internal/executor
        # An agent has no store and no forge, and what it runs must not need either.
        agent:
          list-mode: lax
          files:
            - "${base-path}/internal/executor/agent/**"
            - "!${base-path}/internal/executor/agent/hub/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/config
            - github.com/planwarden/planwarden/internal/executor$
            - github.com/planwarden/planwarden/internal/executor/agent/protocol
            - github.com/planwarden/planwarden/internal/forge$
            - github.com/planwarden/planwarden/internal/lifecycle/record
            - github.com/planwarden/planwarden/internal/plan
            - github.com/planwarden/planwarden/internal/repo/git
            - github.com/planwarden/planwarden/internal/support
            - github.com/planwarden/planwarden/rules
          deny:
            - pkg: github.com/planwarden/planwarden
              desc: an agent knows the server through protocol, and its own machine through internal/executor
        hub:
          list-mode: lax
          files:
            - "${base-path}/internal/executor/agent/hub/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/config
            - github.com/planwarden/planwarden/internal/executor$
            - github.com/planwarden/planwarden/internal/executor/agent/protocol
            - github.com/planwarden/planwarden/internal/forge$
            - github.com/planwarden/planwarden/internal/lifecycle/record
            - github.com/planwarden/planwarden/internal/plan
            - github.com/planwarden/planwarden/internal/repo/git
            - github.com/planwarden/planwarden/internal/support
            - github.com/planwarden/planwarden/rules
          deny:
            - pkg: github.com/planwarden/planwarden
              desc: the hub takes untrusted input, so it reaches no store, key or engine but through hub.Bot
            - pkg: os
              desc: nothing that an agent sends may name a file or start a process
        # The commands are for their names and help, and the tickets for the runbook.
        # Without package lifecycle itself, nothing in them can be called that commits.
        report:
          list-mode: lax
          files:
            - "${base-path}/internal/report/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/lifecycle/command$
            - github.com/planwarden/planwarden/internal/lifecycle/gate$
            - github.com/planwarden/planwarden/internal/lifecycle/record$
            - github.com/planwarden/planwarden/internal/lifecycle/tickets$
            - github.com/planwarden/planwarden/internal/lifecycle/view$
          deny:
            - pkg: github.com/planwarden/planwarden/bot
              desc: report only shows what was decided
            - pkg: github.com/planwarden/planwarden/internal/executor
              desc: report only shows what was decided
            - pkg: github.com/planwarden/planwarden/internal/lifecycle
              desc: report changes no record, so read it through record, gate or view
        # The API needs the errors and results of what package bot does for it.
        # Without package lifecycle itself, nothing in them can be called that commits.
        web:
          list-mode: lax
          files:
            - "${base-path}/internal/web/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/lifecycle/command$
            - github.com/planwarden/planwarden/internal/lifecycle/drift$
            - github.com/planwarden/planwarden/internal/lifecycle/freezes$
            - github.com/planwarden/planwarden/internal/lifecycle/gate$
            - github.com/planwarden/planwarden/internal/lifecycle/record$
            - github.com/planwarden/planwarden/internal/lifecycle/view$
          deny:
            - pkg: github.com/planwarden/planwarden/bot
              desc: web only shows what was decided
            - pkg: github.com/planwarden/planwarden/internal/executor
              desc: web only shows what was decided
            - pkg: github.com/planwarden/planwarden/internal/lifecycle
              desc: web changes no record, so read it through record, gate or view
        plan:
          list-mode: lax
          files:
            - "${base-path}/internal/plan/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/plan
            - github.com/planwarden/planwarden/internal/support
          deny:
            - pkg: github.com/planwarden/planwarden
              desc: internal/plan is below rules and all that uses them
        rules:
          list-mode: lax
          files:
            - "${base-path}/rules/**"
            - "!$test"
          allow:
            - github.com/planwarden/planwarden/internal/plan
            - github.com/planwarden/planwarden/internal/support
            - github.com/planwarden/planwarden/rules
          deny:
            - pkg: github.com/planwarden/planwarden
              desc: rules are above internal/plan, and below report and all else
    lll:
      line-length: 120
      tab-width: 4
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(record\.Update|lifecycle\.Decide)$
          pkg: ^github.com/planwarden/planwarden/
          msg: only internal/lifecycle changes a record
        - pattern: ^(lifecycle\.(Scope|Service)|record\.Memo|store\.Store)\.(Commit|Update|UpdateUnguarded)$
          pkg: ^github.com/planwarden/planwarden/
          msg: only internal/lifecycle changes a record
        # The workers' types embed those, and a promoted method goes by the name of the outer type.
        - pattern: ^\w+\.\w+\.(Commit|Update|UpdateUnguarded)$
          pkg: ^github.com/planwarden/planwarden/bot
          msg: only internal/lifecycle changes a record
        - pattern: ^time\.(Now|Since|Until)$
          msg: the lifecycle is told the time, so use Service.Now or Tx.Now
        - pattern: ^(config\.(Load|Read)|store\.Open)\w*$
          msg: the lifecycle is given its configuration and its store
  exclusions:
    rules:
      - linters: [forbidigo]
        path: _test\.go$
      - linters: [forbidigo]
        text: only internal/lifecycle changes a record
        path: ^internal/(lifecycle|store|testbed)/
      - linters: [forbidigo]
        text: the lifecycle is (told|given)
        path-except: ^internal/lifecycle/
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

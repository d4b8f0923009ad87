openapi: 3.0.3
info:
  title: planwarden
  version: "1"
  description: >-
    Reads what planwarden is doing, sets freezes and releases holds. Fields and
    the values of open lists may be added; none is removed or renamed. Times are in UTC.
    The routes with the tag `agent` are for `planwarden agent` alone, and change with the version of its protocol.
servers:
  - url: .
security:
  - adminToken: []
  - session: []
paths:
  /openapi.json:
    get:
      operationId: describe
      summary: This description
      security: []
      responses:
        "200":
          description: An OpenAPI document
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Problem"}
  /status:
    get:
      operationId: getStatus
      summary: What needs attention, and what is running
      responses:
        "200":
          description: The status
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /runs:
    get:
      operationId: listRuns
      summary: Applies, repairs and restores, the newest first
      parameters:
        - $ref: "#/components/parameters/Repo"
        - name: root
          in: query
          description: A root module's id. Only the runs that started on that root are listed
          schema: {type: string}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Runs"}
        default: {$ref: "#/components/responses/Problem"}
  /runs/{id}:
    get:
      operationId: getRun
      summary: One run, with its ledgers and logs
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The run
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        default: {$ref: "#/components/responses/Problem"}
  /locks:
    get:
      operationId: listLocks
      summary: The locks that are held, or that runs are waiting for
      parameters:
        - $ref: "#/components/parameters/Repo"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Locks"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: release
      summary: End all holds of a merge request, as /release does. 409 while its apply runs, or if it holds nothing
      security: [{adminToken: []}]
      parameters:
        - name: request
          in: query
          required: true
          description: The merge request's id
          schema: {type: string}
        - $ref: "#/components/parameters/By"
      responses:
        "204": {description: Released}
        default: {$ref: "#/components/responses/Problem"}
  /roots:
    get:
      operationId: listRoots
      summary: The root modules that were planned, applied or found to have drifted
      parameters:
        - $ref: "#/components/parameters/Repo"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Roots"}
        default: {$ref: "#/components/responses/Problem"}
  /guests:
    get:
      operationId: listGuests
      summary: The managed VMs and containers, and those that are missing, by repository, root and name
      parameters:
        - $ref: "#/components/parameters/Repo"
        - name: search
          in: query
          description: Words, in any letter case. Each must be a part of name, vmid, node, ips, repo, root or address
          schema: {type: string, maxLength: 200}
        - name: status
          in: query
          description: Only the guests with this status
          schema: {type: string, enum: [missing, drifted]}
        - name: format
          in: query
          description: csv gives all guests in one answer
          schema: {type: string, enum: [json, csv], default: json}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, or an export
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Guests"}
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /freeze:
    get:
      operationId: listFreezes
      summary: The active freezes
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Freezes"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: freeze
      summary: Stop new applies. It replaces a freeze with the same repo and forge
      security: [{adminToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FreezeOrder"}
      responses:
        "201":
          description: The freeze
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Freeze"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: lift
      summary: Lift a freeze
      security: [{adminToken: []}]
      parameters:
        - name: repo
          in: query
          required: true
          description: The freeze's own path or glob
          schema: {type: string}
        - name: forge
          in: query
          description: The freeze's own forge, if it has one
          schema: {type: string}
        - $ref: "#/components/parameters/By"
      responses:
        "204": {description: Lifted}
        default: {$ref: "#/components/responses/Problem"}
  /audit:
    get:
      operationId: listAudit
      summary: The audit log, the oldest first
      parameters:
        - $ref: "#/components/parameters/Repo"
        - name: since
          in: query
          description: The earliest time
          schema: {type: string, format: date-time}
        - name: format
          in: query
          description: jsonl and csv give all entries in one answer
          schema: {type: string, enum: [json, jsonl, csv], default: json}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, or an export
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AuditEntries"}
            application/jsonl:
              schema: {type: string}
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /drift:
    post:
      operationId: checkDrift
      summary: Plan default branches now, and report as a scheduled check does. It can take minutes
      security: [{adminToken: []}]
      parameters:
        - name: repo
          in: query
          description: A path or a glob
          schema: {type: string, default: "**"}
      responses:
        "200":
          description: What was found, all on one page
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Drifts"}
        default: {$ref: "#/components/responses/Problem"}
  /backup:
    get:
      operationId: backup
      summary: A backup of the store. If it fails midway, the connection is broken off
      security: [{adminToken: []}]
      responses:
        "200":
          description: The backup
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Problem"}
  /check:
    servers: [{url: ../../agent/v1}]
    post:
      operationId: agentCheck
      tags: [agent]
      summary: Asks whether the agent may connect, and opens no session
      security: [{agentToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AgentHello"}
      responses:
        "200":
          description: The agent may connect
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AgentWelcome"}
        default: {$ref: "#/components/responses/AgentProblem"}
  /sessions:
    servers: [{url: ../../agent/v1}]
    post:
      operationId: agentConnect
      tags: [agent]
      summary: Opens a session, and ends any earlier one of the same host
      security: [{agentToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AgentHello"}
      responses:
        "200":
          description: The session
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AgentWelcome"}
        default: {$ref: "#/components/responses/AgentProblem"}
  /sessions/{session}:
    servers: [{url: ../../agent/v1}]
    parameters:
      - $ref: "#/components/parameters/AgentSession"
    put:
      operationId: agentUpdate
      tags: [agent]
      summary: Reports a changed configuration, or a shutdown
      security: [{agentToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AgentStatus"}
      responses:
        "200":
          description: The status was recorded
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/AgentProblem"}
    delete:
      operationId: agentDisconnect
      tags: [agent]
      summary: Ends the session
      security: [{agentToken: []}]
      responses:
        "200":
          description: The session has ended
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/AgentProblem"}
  /sessions/{session}/calls:
    servers: [{url: ../../agent/v1}]
    parameters:
      - $ref: "#/components/parameters/AgentSession"
    get:
      operationId: agentPoll
      tags: [agent]
      summary: Waits for calls, for up to a quarter of the lease. A lease without a poll ends the session
      security: [{agentToken: []}]
      parameters:
        - name: after
          in: query
          description: The last call that the agent has received. Later calls are sent again until a poll acknowledges them
          schema: {type: integer, format: int64}
      responses:
        "200":
          description: The calls. The list may be empty
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AgentCall"}}
        default: {$ref: "#/components/responses/AgentProblem"}
  /sessions/{session}/calls/{call}:
    servers: [{url: ../../agent/v1}]
    parameters:
      - $ref: "#/components/parameters/AgentSession"
      - {name: call, in: path, required: true, schema: {type: integer, format: int64}}
    post:
      operationId: agentAnswer
      tags: [agent]
      summary: Posts a call's result, or the arguments of one of its callbacks
      security: [{agentToken: []}]
      parameters:
        - {name: callback, in: query, schema: {type: string, example: sealed-plan}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AgentResult"}
      responses:
        "200":
          description: The callback's result, or an error if the call is over
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AgentResult"}
        default: {$ref: "#/components/responses/AgentProblem"}
  /needed-archives:
    servers: [{url: ../../agent/v1}]
    get:
      operationId: agentNeededArchives
      tags: [agent]
      summary: The backups that must stay protected. Those of other repositories are masked, except for their time
      security: [{agentToken: []}]
      responses:
        "200":
          description: The names of the backups
          content:
            application/json:
              schema: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/AgentProblem"}
  /code/{source}/info/refs:
    servers: [{url: ../../agent/v1}]
    parameters:
      - $ref: "#/components/parameters/AgentSource"
    get:
      operationId: agentGitRefs
      tags: [agent]
      summary: The first request of a fetch in git's HTTP protocol. There is no push
      security: [{agentToken: []}]
      responses:
        "200":
          description: The Git host's response
          content:
            application/x-git-upload-pack-advertisement:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/AgentProblem"}
  /code/{source}/git-upload-pack:
    servers: [{url: ../../agent/v1}]
    parameters:
      - $ref: "#/components/parameters/AgentSource"
    post:
      operationId: agentGitFetch
      tags: [agent]
      summary: The further requests of a fetch
      security: [{agentToken: []}]
      requestBody:
        required: true
        content:
          application/x-git-upload-pack-request:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: The Git host's response
          content:
            application/x-git-upload-pack-result:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/AgentProblem"}
  /code/{source}/lfs/{oid}/{size}:
    servers: [{url: ../../agent/v1}]
    parameters:
      - $ref: "#/components/parameters/AgentSource"
      - {name: oid, in: path, required: true, schema: {type: string, pattern: "^[0-9a-f]{64}$"}}
      - {name: size, in: path, required: true, schema: {type: integer, format: int64, minimum: 0}}
    get:
      operationId: agentLFSObject
      tags: [agent]
      summary: An object of Git LFS. If it fails midway, the answer is cut short
      security: [{agentToken: []}]
      responses:
        "200":
          description: Its content
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/AgentProblem"}
components:
  securitySchemes:
    agentToken: {type: http, scheme: bearer, description: "A token under `agents` in the server's configuration file"}
    adminToken: {type: http, scheme: bearer}
    session:
      type: apiKey
      in: cookie
      name: planwarden_session
      description: The dashboard's session cookie. It can read what its user may read on the Git host.
  parameters:
    AgentSession: {name: session, in: path, required: true, schema: {type: string}}
    AgentSource:
      name: source
      in: path
      required: true
      description: One of the agent's repositories, or a submodule of one, as JSON in base64url, followed by `.git`
      schema: {type: string}
    Repo:
      name: repo
      in: query
      description: The path of a repository or a group, or a glob
      schema: {type: string}
    Limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 500, default: 50}
    Cursor:
      name: cursor
      in: query
      description: The value of `next` on the page before
      schema: {type: string}
    By:
      name: by
      in: query
      description: A name for the audit log
      schema: {type: string}
  responses:
    AgentProblem:
      description: >-
        400 for bad input, 401 without an agent's token, 404 for code that is not the agent's, 409 for an
        agent that is refused, 410 for a session that has ended, 413 for a body over the limit, 421 for a
        session that another instance may have, 429 for too many requests, 502 and 503 when the Git host or the store fails
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}
    Problem:
      description: >-
        400 for bad input, 401 without a valid token, 404 for what is absent or
        hidden, 409 for a refusal, 429 for a wrong token after too many,
        500 for an internal error, 502 when the Git host does not say what a user may read
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    AgentHello:
      type: object
      required: [protocol, version, host, key_id, status]
      properties:
        protocol: {type: integer, description: "Must equal the server's protocol number"}
        version: {type: string}
        host: {type: string, description: "Names the agent's data_dir"}
        key_id: {type: string, description: "A hash that is keyed with the agent's secret_key"}
        status: {$ref: "#/components/schemas/AgentStatus"}
    AgentStatus:
      type: object
      required: [repos, parallel_plans, draining]
      properties:
        repos: {type: array, nullable: true, items: {type: object}, description: "The entries of the agent's configuration, without secrets"}
        parallel_plans: {type: integer, minimum: 1, maximum: 64}
        draining: {type: boolean}
    AgentWelcome:
      type: object
      required: [agent, version, lease_ms, matches]
      properties:
        session: {type: string}
        agent: {type: string, description: "The agent's name in the server's configuration file"}
        version: {type: string, description: "The server's version"}
        lease_ms: {type: integer, format: int64}
        matches: {type: array, nullable: true, items: {type: string}, description: "The `match` of each entry that names the agent"}
        checks: {type: object, description: "The operator's checks in those entries, by `match`, for doctor to try"}
    AgentCall:
      type: object
      required: [id]
      properties:
        id: {type: integer, format: int64}
        cancels: {type: integer, format: int64, description: "An earlier call whose result is no longer wanted"}
        method: {type: string, example: plan, description: "The package internal/executor/agent/protocol lists them"}
        target: {type: object, description: "The repository or the merge request"}
        handle: {type: integer, format: int64, description: "Calls with the same handle are carried out in order"}
        run: {type: integer, format: int64}
        args: {nullable: true, description: "Depends on the method"}
    AgentResult:
      type: object
      properties:
        value: {nullable: true, description: "Depends on the method"}
        error:
          type: object
          required: [message]
          properties:
            message: {type: string}
            kind: {type: string, enum: [fetch, saved-plan]}
            failure: {type: array, items: {type: object}, description: "An engine's or a hook's errors"}
            final: {type: boolean, description: "Another try would fail too"}
    Problem:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The cause and its remedy"}
    Runs:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: {type: string, description: "Absent on the last page"}
    Locks:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Lock"}}
        next: {type: string, description: "Absent on the last page"}
    Roots:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Root"}}
        next: {type: string, description: "Absent on the last page"}
    Guests:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Guest"}}
        next: {type: string, description: "Absent on the last page"}
    Freezes:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Freeze"}}
        next: {type: string, description: "Absent on the last page"}
    AuditEntries:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {type: string, description: "Absent on the last page"}
    Drifts:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Drift"}}
        next: {type: string, description: "Absent on the last page"}
    Status:
      type: object
      required: [missing, tainted, failed, tickets, running, waiting, held, drift, freezes, offline_agents, broken_files, tokens]
      properties:
        missing: {type: array, items: {$ref: "#/components/schemas/Damage"}}
        tainted: {type: array, items: {$ref: "#/components/schemas/Damage"}}
        failed: {type: array, items: {$ref: "#/components/schemas/Run"}, description: "Runs that went wrong and have not been fixed since"}
        tickets: {type: array, items: {$ref: "#/components/schemas/Ticket"}}
        running: {type: array, items: {$ref: "#/components/schemas/Run"}}
        waiting: {type: array, items: {$ref: "#/components/schemas/Run"}}
        held: {type: array, items: {$ref: "#/components/schemas/Held"}}
        drift: {type: array, items: {$ref: "#/components/schemas/Drift"}}
        freezes: {type: array, items: {$ref: "#/components/schemas/Freeze"}}
        offline_agents: {type: array, items: {$ref: "#/components/schemas/OfflineAgent"}}
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}, description: "Empty unless the caller has the admin token"}
        broken_files:
          type: array
          description: Customers' files that cannot be used. Empty unless the caller has the admin token
          items: {$ref: "#/components/schemas/BrokenFile"}
    BrokenFile:
      type: object
      required: [file, reason]
      properties:
        file: {type: string}
        reason: {type: string, description: "A line for each mistake"}
    OfflineAgent:
      type: object
      description: An agent that has no host online. A user sees only the agents that serve a repository which they may read
      required: [name, since]
      properties:
        name: {type: string}
        since: {type: string, format: date-time}
    Damage:
      type: object
      description: A resource that is missing or tainted now
      required: [root, address, label, cause, since, request, run]
      properties:
        root: {type: string}
        address: {type: string}
        label: {type: string, description: "Such as web01 (VM 1201 on pve01)"}
        cause: {type: string, description: "not-replaced, may-be-gone, mistaken or tainted"}
        since: {type: string, format: date-time}
        request: {$ref: "#/components/schemas/Request"}
        run: {type: string, description: "The id of the apply that caused it"}
        ticket_name: {type: string}
        ticket_url: {type: string}
        archive: {type: string, description: "The backup from before that apply"}
        command: {type: string, description: "The merge request comment that restores or untaints it. Absent if no command can"}
    Token:
      type: object
      description: A token of the configuration that expires within two weeks, or has expired
      required: [forge, setting, expires]
      properties:
        forge: {type: string}
        setting: {type: string, description: "Such as forges.gitlab.token or state_token"}
        match: {type: string, description: "The `match` of the entry under `repos` that has the token"}
        expires: {type: string, format: date-time}
    Request:
      type: object
      required: [id, forge, repo, number, name, title, url]
      properties:
        id: {type: string, description: "Stays the same when the repository is renamed"}
        forge: {type: string}
        repo: {type: string}
        number: {type: integer, format: int64}
        name: {type: string, description: "Such as infra/prod!12"}
        title: {type: string}
        url: {type: string}
    Run:
      type: object
      required: [id, request, command, phase, actor, approvers, roots, received, destructive_failure, rollback, results]
      properties:
        id: {type: string}
        request: {$ref: "#/components/schemas/Request"}
        command: {type: string, description: "apply, restore, untaint or force-unlock"}
        phase: {type: string, description: "queued, preparing, refused, cancelled, started, succeeded, failed, interrupted or unknown"}
        actor: {type: string}
        approvers: {type: array, items: {type: string}}
        roots: {type: array, items: {type: string}, description: "Until the run starts, only those that the command names"}
        commit: {type: string}
        emergency: {type: string, description: "The reason for skipping approvals and windows"}
        no_backup: {type: boolean}
        cancelled_by: {type: string}
        received: {type: string, format: date-time}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        waits_for: {type: string, description: "Markdown"}
        refusals: {type: array, items: {type: string}, description: "Markdown"}
        destructive_failure: {type: boolean}
        ticket_url: {type: string}
        change_name: {type: string, description: "The change ticket that the run started under, filed, or is waiting for"}
        change_url: {type: string}
        rollback: {type: boolean, description: "True for an apply that returns all its roots to the target branch's code"}
        results: {type: array, items: {$ref: "#/components/schemas/Result"}, description: "One result for each item of roots"}
        guests: {type: array, items: {$ref: "#/components/schemas/RestoredGuest"}, description: "Only for a restore"}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Only where one run is asked for"}
    Result:
      type: object
      description: What a run has done to one root
      required: [root, phase]
      properties:
        root: {type: string}
        kind: {type: string, description: "The kind of the root's plan: change, destroy or rollback"}
        phase: {type: string, description: "The same values as a run's phase. queued for a root that was not started"}
    RestoredGuest:
      type: object
      required: [root, address, label, archive, stage]
      properties:
        root: {type: string}
        address: {type: string}
        label: {type: string}
        archive: {type: string}
        stage: {type: string, description: "waiting, archive, places, state, start, done or failed"}
    Step:
      type: object
      required: [root, phase, counts, ledger, log, log_cut]
      properties:
        root: {type: string}
        phase: {type: string, description: "The same values as a run's phase"}
        counts: {$ref: "#/components/schemas/Counts"}
        ledger: {type: array, items: {$ref: "#/components/schemas/Change"}}
        log: {type: string, description: "Redacted plain text"}
        log_cut: {type: boolean, description: "True when the start is left out"}
    Change:
      type: object
      required: [address, action, destructive, status, gone]
      properties:
        address: {type: string}
        action: {type: string}
        destructive: {type: boolean}
        status: {type: string, description: "done, failed, begun or not_started"}
        gone: {type: boolean, description: "True when the old object was deleted"}
        error: {type: string}
    Counts:
      type: object
      required: [create, update, replace, delete, forget, import, move]
      properties:
        create: {type: integer, format: int64}
        update: {type: integer, format: int64}
        replace: {type: integer, format: int64}
        delete: {type: integer, format: int64}
        forget: {type: integer, format: int64}
        import: {type: integer, format: int64}
        move: {type: integer, format: int64}
    Hold:
      type: object
      required: [request, unknown, unsaved]
      properties:
        request: {$ref: "#/components/schemas/Request"}
        since: {type: string, format: date-time}
        unknown: {type: boolean, description: "True while an apply may still be running"}
        unsaved: {type: boolean, description: "True while the backend lacks the state that an apply left"}
    Held:
      type: object
      required: [request, unknown, unsaved, roots]
      properties:
        request: {$ref: "#/components/schemas/Request"}
        since: {type: string, format: date-time}
        unknown: {type: boolean, description: "True while an apply may still be running"}
        unsaved: {type: boolean, description: "True while the backend lacks the state that an apply left"}
        roots: {type: array, items: {type: string}}
        unsaved_roots: {type: array, items: {type: string}, description: "The roots whose state is not saved"}
    Lock:
      type: object
      required: [id, kind, name, line]
      properties:
        id: {type: string}
        kind: {type: string, description: "root, state or group"}
        name: {type: string, description: "The root's path, or the name of the state or the group"}
        hold: {$ref: "#/components/schemas/Hold"}
        line: {type: array, items: {type: string}, description: "The ids of the runs in its queue, in order"}
    Root:
      type: object
      required: [id, forge, repo, path, missing, tainted]
      properties:
        id: {type: string}
        forge: {type: string}
        repo: {type: string}
        path: {type: string}
        hold: {$ref: "#/components/schemas/Hold"}
        drift: {$ref: "#/components/schemas/DriftedRoot"}
        last_run: {$ref: "#/components/schemas/Run"}
        last_result: {$ref: "#/components/schemas/Result"}
        missing: {type: array, items: {$ref: "#/components/schemas/Damage"}}
        tainted: {type: array, items: {$ref: "#/components/schemas/Damage"}}
    Guest:
      type: object
      description: A VM or a container. What is secret, or not in its state, is absent
      required: [kind, ips, template, forge, repo, root, root_id, address, outdated, drifted, vanished, missing]
      properties:
        name: {type: string}
        kind: {type: string, description: "VM or container"}
        vmid: {type: integer, format: int64}
        node: {type: string}
        ips: {type: array, items: {type: string}, description: "The static addresses, or else those that the guest reports. 16 at most"}
        cores: {type: integer, description: "The total over all sockets"}
        memory_mb: {type: integer}
        disk_gb: {type: integer, description: "The sum of its own disks, rounded up"}
        template: {type: boolean}
        forge: {type: string}
        repo: {type: string}
        root: {type: string}
        root_id: {type: string}
        address: {type: string, description: "The address of the guest's resource"}
        seen: {type: string, format: date-time, description: "When a plan last read it from its state. Absent if the state no longer has it"}
        outdated: {type: boolean, description: "True when an apply has changed or destroyed it since then"}
        last_apply: {$ref: "#/components/schemas/GuestEvent"}
        last_backup: {$ref: "#/components/schemas/GuestEvent"}
        archive: {type: string, description: "The volume ID of that backup"}
        drifted: {type: boolean, description: "True when the last drift check would change it, or it has vanished"}
        vanished: {type: boolean, description: "True when the state has it, and the cluster does not"}
        missing: {type: boolean, description: "True when an apply has lost it"}
        missing_cause: {type: string, description: "not-replaced, may-be-gone or mistaken"}
        cmdb_warning: {type: string, description: "Why its item in the CMDB is not up to date"}
    GuestEvent:
      type: object
      description: The last time that planwarden changed a guest, or backed it up
      required: [at]
      properties:
        at: {type: string, format: date-time}
        request: {type: string, description: "Such as infra/prod!12"}
        run: {type: string, description: "The run's id. Absent once its record has expired"}
    Drift:
      type: object
      required: [forge, repo, clean, roots, left_out]
      properties:
        forge: {type: string}
        repo: {type: string}
        checked: {type: string, format: date-time}
        branch: {type: string}
        commit: {type: string}
        clean: {type: integer, description: "How many roots were planned and have not drifted"}
        roots: {type: array, items: {$ref: "#/components/schemas/DriftedRoot"}}
        left_out: {type: array, items: {$ref: "#/components/schemas/LeftOutRoot"}}
        error: {type: string, description: "Why the last check could not plan any root. The other fields are then from the check before"}
        issue_url: {type: string}
        undelivered: {type: string, description: "Why the issue or a chat is not up to date"}
    DriftedRoot:
      type: object
      required: [path, since, counts, changes, failed]
      properties:
        path: {type: string}
        since: {type: string, format: date-time}
        counts: {$ref: "#/components/schemas/Counts"}
        changes: {type: array, items: {$ref: "#/components/schemas/DriftedChange"}, description: "The first hundred at most"}
        failed: {type: boolean, description: "True when the root could not be planned"}
        error: {type: string}
    DriftedChange:
      type: object
      required: [address, action]
      properties:
        address: {type: string}
        action: {type: string}
    LeftOutRoot:
      type: object
      required: [path, reason]
      properties:
        path: {type: string}
        reason: {type: string}
    FreezeOrder:
      type: object
      required: [repo, reason]
      properties:
        repo: {type: string, description: "A path or a glob"}
        forge: {type: string, description: "Absent for a freeze on all Git hosts"}
        reason: {type: string}
        by: {type: string, description: "A name for the audit log"}
        until: {type: string, format: date-time, description: "Absent for a freeze that lasts until it is lifted"}
    Freeze:
      type: object
      required: [repo, reason, configured, covers]
      properties:
        repo: {type: string, description: "A path or a glob"}
        forge: {type: string, description: "Absent for a freeze on all Git hosts"}
        reason: {type: string}
        by: {type: string, description: "A name for the audit log"}
        until: {type: string, format: date-time, description: "Absent for a freeze that lasts until it is lifted"}
        since: {type: string, format: date-time}
        configured: {type: boolean, description: "True for a freeze in the service's configuration, which the API cannot lift"}
        covers: {type: array, items: {type: string}, description: "The known repositories that it stops"}
    Ticket:
      type: object
      required: [kind, title, name, url, opened, request]
      properties:
        kind: {type: string, description: "Such as incident or review"}
        title: {type: string}
        name: {type: string}
        url: {type: string}
        opened: {type: string, format: date-time}
        request: {$ref: "#/components/schemas/Request"}
        run: {type: string, description: "The id of the run whose failure opened it"}
    AuditEntry:
      type: object
      required: [at, event]
      properties:
        at: {type: string, format: date-time}
        event: {type: string, description: "command, approval, emergency, no-backup, waive, change, scheduled, cancel, dismiss, revert, release, freeze, unfreeze, or a run's phase"}
        actor: {type: string}
        forge: {type: string}
        repo: {type: string}
        number: {type: integer, format: int64}
        comment: {type: integer, format: int64, description: "The ID of the command's comment"}
        detail: {type: string}

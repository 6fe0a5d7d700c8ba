openapi: 3.0.3
info:
  title: Runner
  version: "1"
  description: >
    Enqueue and invoke WebAssembly functions, and operate the jobs, functions,
    triggers and stores of one namespace. Operations tagged `producer` accept
    RUNNER_PRODUCER_TOKEN as well as RUNNER_TOKEN. A query parameter or a JSON
    field that an operation does not list is refused.
security:
  - token: []
tags:
  - {name: producer, description: Making jobs and reading them by id}
  - {name: jobs}
  - {name: functions}
  - {name: triggers}
  - {name: stores}
  - {name: monitoring}

paths:
  /v1/functions/{name}/jobs:
    post:
      operationId: enqueue
      tags: [producer]
      summary: Enqueue a job
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {$ref: "#/components/parameters/priority"}
        - {$ref: "#/components/parameters/delay"}
        - {$ref: "#/components/parameters/at"}
        - {$ref: "#/components/parameters/retries"}
        - {$ref: "#/components/parameters/key"}
        - {$ref: "#/components/parameters/keyWindow"}
        - {$ref: "#/components/parameters/debounce"}
        - {$ref: "#/components/parameters/lock"}
        - {$ref: "#/components/parameters/group"}
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/idempotencyKey"}
        - {$ref: "#/components/parameters/traceparent"}
      requestBody: {$ref: "#/components/requestBodies/Payload"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "429": {$ref: "#/components/responses/QueueFull"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/functions/{name}/invoke:
    post:
      operationId: invoke
      tags: [producer]
      summary: Enqueue a job and wait for its output
      description: The job has no retries unless `retries` is given. It goes on if the caller leaves.
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {$ref: "#/components/parameters/priority"}
        - {$ref: "#/components/parameters/delay"}
        - {$ref: "#/components/parameters/at"}
        - {$ref: "#/components/parameters/retries"}
        - {$ref: "#/components/parameters/key"}
        - {$ref: "#/components/parameters/keyWindow"}
        - {$ref: "#/components/parameters/debounce"}
        - {$ref: "#/components/parameters/lock"}
        - {$ref: "#/components/parameters/group"}
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/idempotencyKey"}
        - {$ref: "#/components/parameters/traceparent"}
        - {name: wait, in: query, description: How long to wait. The default is 30s and the limit 5m., schema: {$ref: "#/components/schemas/Duration"}}
      requestBody: {$ref: "#/components/requestBodies/Payload"}
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        "202": {$ref: "#/components/responses/Accepted"}
        "429": {$ref: "#/components/responses/QueueFull"}
        "502": {$ref: "#/components/responses/JobFailed"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs:
    post:
      operationId: enqueueMany
      tags: [producer]
      summary: Enqueue up to 10,000 jobs
      description: >
        If any job is malformed, none is enqueued. With an Idempotency-Key K,
        each job that has no key of its own gets K#INDEX.
      parameters:
        - {$ref: "#/components/parameters/idempotencyKey"}
        - {$ref: "#/components/parameters/traceparent"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                jobs: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/NewJob"}}
      responses:
        "202":
          description: Every job was accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/BulkEnqueued"}}}
        "207":
          description: "Some jobs were refused, each with its own problem."
          content: {application/json: {schema: {$ref: "#/components/schemas/BulkEnqueued"}}}
        "429": {$ref: "#/components/responses/QueueFull"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listJobs
      tags: [jobs]
      summary: List jobs, newest first
      description: A page can be short, or empty, before the last. Go on until `next` is absent.
      parameters:
        - {$ref: "#/components/parameters/state"}
        - {$ref: "#/components/parameters/function"}
        - {$ref: "#/components/parameters/group"}
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/error"}
        - {name: bodies, in: query, description: Include payloads and outputs over 4 KiB., schema: {type: boolean}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200":
          description: A page of jobs.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getJob
      tags: [producer]
      summary: Read a job
      description: The producer token does not see `reason`, `history`, `steps` or `children`.
      parameters: [{$ref: "#/components/parameters/wait"}]
      responses:
        "200":
          description: The job.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteJob
      tags: [jobs]
      summary: Delete a job
      responses:
        "204": {description: It is deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/payload:
    get:
      operationId: getPayload
      tags: [producer]
      summary: Read a job's payload
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/output:
    get:
      operationId: getOutput
      tags: [producer]
      summary: Read a job's output, with the answers of invoke
      parameters: [{$ref: "#/components/parameters/id"}, {$ref: "#/components/parameters/wait"}]
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        "202": {$ref: "#/components/responses/Accepted"}
        "502": {$ref: "#/components/responses/JobFailed"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/cancel:
    post:
      operationId: cancelJob
      tags: [jobs]
      summary: Cancel an unfinished job
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The job.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/retry:
    post:
      operationId: retryJob
      tags: [jobs]
      summary: Run a failed or cancelled job again, with a new budget of retries
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200":
          description: The job.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/cancel:
    post:
      operationId: cancelJobs
      tags: [jobs]
      summary: Cancel jobs by id or by filter
      parameters: &selection
        - {$ref: "#/components/parameters/state"}
        - {$ref: "#/components/parameters/function"}
        - {$ref: "#/components/parameters/group"}
        - {$ref: "#/components/parameters/version"}
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/error"}
        - {name: id, in: query, description: "Up to 1,000 jobs, in place of a filter.", schema: {type: array, items: {$ref: "#/components/schemas/JobID"}}}
        - {name: all, in: query, description: Needed when there is no id and no filter., schema: {type: boolean}}
        - {$ref: "#/components/parameters/dryRun"}
      responses: &tally
        "200":
          description: How many jobs were affected.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tally"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/retry:
    post:
      operationId: retryJobs
      tags: [jobs]
      summary: Retry jobs by id or by filter
      parameters: *selection
      responses: *tally

  /v1/jobs/delete:
    post:
      operationId: deleteJobs
      tags: [jobs]
      summary: Delete jobs by id or by filter
      parameters: *selection
      responses: *tally

  /v1/functions:
    get:
      operationId: listFunctions
      tags: [functions]
      summary: List functions
      responses:
        "200":
          description: Every function.
          content: {application/json: {schema: {$ref: "#/components/schemas/FunctionList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/functions/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getFunction
      tags: [functions]
      summary: Read a function
      responses: &function
        "200":
          description: The function.
          content: {application/json: {schema: {$ref: "#/components/schemas/Function"}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: deployModule
      tags: [functions]
      summary: Deploy a module, keeping the function's settings and triggers
      parameters: [{$ref: "#/components/parameters/label"}, {$ref: "#/components/parameters/dryRun"}]
      requestBody:
        required: true
        description: A WebAssembly module of up to 64 MiB.
        content:
          application/wasm:
            schema: {type: string, format: binary}
      responses: &deployed
        "200":
          description: What changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeployReport"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteFunction
      tags: [functions]
      summary: Delete a function with its versions, triggers and jobs
      parameters:
        - {name: force, in: query, description: Delete it even if it has unfinished jobs., schema: {type: boolean}}
      responses:
        "204": {description: It is deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/functions/{name}/versions:
    get:
      operationId: listVersions
      tags: [functions]
      summary: List a function's versions, newest first
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200":
          description: The versions that are kept.
          content: {application/json: {schema: {$ref: "#/components/schemas/VersionList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/functions/{name}/rollback:
    post:
      operationId: rollback
      tags: [functions]
      summary: Restore an earlier version's module, settings and triggers
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {name: version, in: query, description: The default is the one before the current., schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: What changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/functions/{name}/pause:
    post:
      operationId: pauseFunction
      tags: [functions]
      summary: Stop starting a function's jobs
      parameters: [{$ref: "#/components/parameters/name"}]
      responses: *function

  /v1/functions/{name}/resume:
    post:
      operationId: resumeFunction
      tags: [functions]
      summary: Start a paused function's jobs again
      parameters: [{$ref: "#/components/parameters/name"}]
      responses: *function

  /v1/deployments:
    post:
      operationId: deploy
      tags: [functions]
      summary: Deploy functions with their settings and triggers, all or nothing
      parameters: [{$ref: "#/components/parameters/label"}, {$ref: "#/components/parameters/dryRun"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Deployment"}
      responses: *deployed

  /v1/triggers:
    get:
      operationId: listTriggers
      tags: [triggers]
      summary: List triggers
      responses:
        "200":
          description: Every trigger.
          content: {application/json: {schema: {$ref: "#/components/schemas/TriggerList"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addTrigger
      tags: [triggers]
      summary: Add a trigger, which deploys leave alone
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewTrigger"}
      responses:
        "201":
          description: The trigger.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trigger"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/triggers/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getTrigger
      tags: [triggers]
      summary: Read a trigger
      responses: &trigger
        "200":
          description: The trigger.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trigger"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteTrigger
      tags: [triggers]
      summary: Delete a trigger
      responses:
        "204": {description: It is deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/triggers/{name}/pause:
    post:
      operationId: pauseTrigger
      tags: [triggers]
      summary: Skip a trigger's ticks
      parameters: [{$ref: "#/components/parameters/name"}]
      responses: *trigger

  /v1/triggers/{name}/resume:
    post:
      operationId: resumeTrigger
      tags: [triggers]
      summary: Fire a paused trigger's ticks again
      parameters: [{$ref: "#/components/parameters/name"}]
      responses: *trigger

  /v1/triggers/{name}/fire:
    post:
      operationId: fireTrigger
      tags: [triggers]
      summary: Run a trigger now, or make up a missed tick
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {name: tick, in: query, description: The tick that the job runs for. The default is now., schema: {$ref: "#/components/schemas/TimeInput"}}
      responses:
        "202":
          description: The id of the job.
          content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/ticks:
    get:
      operationId: listTicks
      tags: [triggers]
      summary: Work out a schedule's next ticks
      parameters:
        - {name: schedule, in: query, required: true, schema: {type: string, example: 30 2 * * *}}
        - {name: timezone, in: query, schema: {type: string, default: UTC}}
        - {name: from, in: query, description: The default is now., schema: {$ref: "#/components/schemas/TimeInput"}}
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 5}}
      responses:
        "200":
          description: The ticks.
          content: {application/json: {schema: {$ref: "#/components/schemas/TickList"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/stores/{name}/entries:
    get:
      operationId: listEntries
      tags: [stores]
      summary: List a store's keys and values, in the order of the keys
      parameters:
        - {$ref: "#/components/parameters/name"}
        - {name: prefix, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200":
          description: A page of entries.
          content: {application/json: {schema: {$ref: "#/components/schemas/EntryPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/stores/{name}/value:
    parameters:
      - {$ref: "#/components/parameters/name"}
      - {name: key, in: query, required: true, schema: {type: string}}
    get:
      operationId: getValue
      tags: [stores]
      summary: Read a key
      responses:
        "200": {$ref: "#/components/responses/Bytes"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: setValue
      tags: [stores]
      summary: Write a key
      parameters:
        - {name: ttl, in: query, description: When it expires. The default is never., schema: {$ref: "#/components/schemas/Duration"}}
      requestBody:
        description: Any bytes, up to 512 KiB.
        content:
          "*/*": {}
      responses:
        "204": {description: It is written.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteValue
      tags: [stores]
      summary: Delete a key
      responses:
        "204": {description: It is deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/status:
    get:
      operationId: getStatus
      tags: [monitoring]
      summary: Count jobs, and list functions, workers and warnings
      responses:
        "200":
          description: The namespace as it stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/activity:
    get:
      operationId: getActivity
      tags: [monitoring]
      summary: Read recent throughput, failures, backlog and waiting time
      parameters:
        - {name: span, in: query, schema: {type: string, enum: [15m, 1h, 24h], default: 1h}}
      responses:
        "200":
          description: The sums of all workers.
          content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/openapi.yaml:
    get:
      operationId: describe
      tags: [monitoring]
      summary: Read this document
      responses:
        "200": {description: This document., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: health
      tags: [monitoring]
      summary: Check that the process answers
      security: []
      responses:
        "200": {description: It does., content: {text/plain: {}}}

  /readyz:
    get:
      operationId: readiness
      tags: [monitoring]
      summary: Check that Redis answers and the worker is taking jobs
      security: []
      responses:
        "200": {description: Both hold., content: {text/plain: {}}}
        "503": {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: metrics
      tags: [monitoring]
      summary: Scrape Prometheus metrics
      security: []
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
        "503": {description: Eight other scrapes are under way., content: {text/plain: {}}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/JobID"}}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: >
        The job's key, remembered for 24h or `key_window`. Sending it again
        returns the first job, or 422 if the payload differs.
      schema: {type: string, maxLength: 256}
    traceparent: {name: traceparent, in: header, description: A W3C trace context for the job to continue., schema: {type: string}}
    priority: {name: priority, in: query, description: Higher runs first. The default is the function's., schema: {$ref: "#/components/schemas/Priority"}}
    retries: {name: retries, in: query, schema: {type: integer, minimum: 0, maximum: 10000}}
    delay: {name: delay, in: query, description: Hold the job back for so long., schema: {$ref: "#/components/schemas/Duration"}}
    at: {name: at, in: query, description: Hold the job back until then., schema: {$ref: "#/components/schemas/TimeInput"}}
    key: {name: key, in: query, description: "Return the function's unfinished job with this key, if there is one.", schema: {type: string}}
    keyWindow: {name: key_window, in: query, description: "Keep the key for so long, even once its job has finished.", schema: {$ref: "#/components/schemas/Duration"}}
    debounce: {name: debounce, in: query, description: "Delay the job; a request with its key replaces the payload and restarts the delay.", schema: {$ref: "#/components/schemas/Duration"}}
    lock: {name: lock, in: query, description: Jobs that share a lock never overlap., schema: {type: string}}
    group: {name: group, in: query, description: The tenant. Groups take turns., schema: {type: string}}
    after: {name: after, in: query, description: Jobs that must succeed first., schema: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/JobID"}}}
    wait: {name: wait, in: query, description: "Answer once the job has finished, or after so long. The limit is 5m.", schema: {$ref: "#/components/schemas/Duration"}}
    state: {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/State"}}}
    function: {name: function, in: query, schema: {type: string}}
    version: {name: version, in: query, description: The version of the latest attempt., schema: {type: integer, minimum: 1}}
    since: {name: since, in: query, description: "Enqueued since a time, or within a duration.", schema: {type: string, example: 2h}}
    error: {name: error, in: query, description: Text that the error contains., schema: {type: string}}
    limit: {name: limit, in: query, description: The default is 100., schema: {type: integer, minimum: 1, maximum: 1000}}
    cursor: {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
    label: {name: label, in: query, description: A note kept with each new version., schema: {type: string}}
    dryRun: {name: dry_run, in: query, description: "Report what would change, and change nothing.", schema: {type: boolean}}

  requestBodies:
    Payload:
      description: Any bytes, up to 4 MiB. The handler gets them unchanged, whatever their Content-Type.
      content:
        "*/*": {}

  responses:
    Accepted:
      description: The job, new or matched by its key.
      headers:
        Location: {required: true, schema: {type: string}}
        Runner-Job-Id: {required: true, schema: {$ref: "#/components/schemas/JobID"}}
        Runner-Duplicate: {description: Set when the key matched an earlier job., schema: {type: boolean}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Bytes:
      description: The bytes, unchanged. Their type is JSON or text when they are valid as that.
      headers:
        Runner-Job-Id: {description: Set on an output., schema: {$ref: "#/components/schemas/JobID"}}
      content:
        application/json: {}
        text/plain: {}
        application/octet-stream: {}
    Problem:
      description: An error.
      content: &problem
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    QueueFull:
      description: The function or group is at its `max_queued`.
      headers:
        Retry-After: {required: true, schema: {type: integer}}
      content: *problem
    JobFailed:
      description: The job failed. The problem's `job` has its error.
      content: *problem

  schemas:
    JobID: {type: string, pattern: "^[0-9]{16}$"}
    State: {type: string, enum: [scheduled, waiting, ready, running, succeeded, failed, cancelled]}
    Priority: {type: integer, minimum: -1000, maximum: 1000}
    Duration: {type: string, example: 1h30m}
    Size: {type: string, example: 128MiB}
    Rate: {type: string, description: Empty for no limit., example: 100/s}
    Time: {type: string, format: date-time, nullable: true}
    TimeInput: {type: string, description: RFC 3339. One with no zone is UTC., example: "2027-03-01T14:30:00Z"}
    Strings: {type: array, nullable: true, items: {type: string}}
    Counts: {type: object, description: Jobs by state., additionalProperties: {type: integer}}
    PayloadInput: {description: "A string stands for its text, and any other value for its JSON.", nullable: true}

    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [invalid, unauthorized, forbidden, not_found, not_deployed, method_not_allowed, too_slow, conflict, job_cancelled, job_gone,
                 too_large, encoded, key_reused, queue_full, internal, job_failed, unavailable, redis_full, outcome_unknown]
        detail: {type: string, description: "What happened, and what to do."}
        job: {$ref: "#/components/schemas/Job"}

    Job:
      type: object
      required: [id, function, version, state, priority, attempts, worker, error, enqueued_at, run_at, started_at, finished_at]
      properties:
        id: {$ref: "#/components/schemas/JobID"}
        function: {type: string}
        version: {type: integer, description: "That of the latest attempt, or 0."}
        state: {$ref: "#/components/schemas/State"}
        priority: {$ref: "#/components/schemas/Priority"}
        attempts: {type: integer}
        worker: {type: string}
        error: {type: string, description: "Why it failed or, until it ends, why its last attempt did."}
        payload: {type: string}
        payload_base64: {type: string, format: byte, description: In place of `payload` when that is not UTF-8.}
        output: {type: string}
        output_base64: {type: string, format: byte, description: In place of `output` when that is not UTF-8.}
        enqueued_at: {$ref: "#/components/schemas/Time"}
        run_at: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/Time"}
        finished_at: {$ref: "#/components/schemas/Time"}
        key: {type: string}
        lock: {type: string}
        group: {type: string}
        after: {type: array, items: {$ref: "#/components/schemas/JobID"}}
        parent: {$ref: "#/components/schemas/JobID"}
        trigger: {type: string}
        tick: {$ref: "#/components/schemas/Time"}
        progress:
          type: object
          properties:
            fraction: {type: number}
            message: {type: string}
        reason: {type: string, description: What an unfinished job is waiting for.}
        history: {type: array, description: The latest 20 attempts., items: {$ref: "#/components/schemas/Attempt"}}
        steps:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              kind: {type: string, enum: [step, sleep, spawn]}
              finished_at: {$ref: "#/components/schemas/Time"}
        children:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              total: {type: integer}
              unfinished: {type: integer}
              ids: {$ref: "#/components/schemas/Strings"}

    Attempt:
      type: object
      required: [number, outcome]
      properties:
        number: {type: integer}
        outcome: {type: string, enum: [running, succeeded, failed, deferred, suspended, interrupted, lost, cancelled]}
        version: {type: integer}
        worker: {type: string}
        started_at: {$ref: "#/components/schemas/Time"}
        finished_at: {$ref: "#/components/schemas/Time"}
        error: {type: string}
        logs: {type: string}

    JobPage:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {type: string}

    NewJob:
      type: object
      required: [function]
      additionalProperties: false
      properties:
        function: {type: string}
        payload: {$ref: "#/components/schemas/PayloadInput"}
        payload_base64: {type: string, format: byte}
        priority: {$ref: "#/components/schemas/Priority"}
        retries: {type: integer}
        delay: {$ref: "#/components/schemas/Duration"}
        at: {type: string, format: date-time}
        key: {type: string}
        key_window: {$ref: "#/components/schemas/Duration"}
        debounce: {$ref: "#/components/schemas/Duration"}
        lock: {type: string}
        group: {type: string}
        after: {type: array, items: {$ref: "#/components/schemas/JobID"}}

    Result:
      type: object
      description: What became of one job.
      properties:
        id: {type: string}
        duplicate: {type: boolean}
        error: {$ref: "#/components/schemas/Problem"}

    BulkEnqueued:
      type: object
      required: [accepted, refused, jobs]
      properties:
        accepted: {type: integer}
        refused: {type: integer}
        jobs: {type: array, description: In the order of the request., items: {$ref: "#/components/schemas/Result"}}

    Tally:
      type: object
      required: [matched, changed]
      properties:
        matched: {type: integer, description: Jobs that the action applies to.}
        changed: {type: integer}
        refused: {type: array, description: Jobs named by id that it does not apply to., items: {$ref: "#/components/schemas/Result"}}

    Settings:
      type: object
      description: As in runner.toml.
      additionalProperties: false
      properties:
        timeout: {$ref: "#/components/schemas/Duration"}
        memory: {$ref: "#/components/schemas/Size"}
        retries: {type: integer}
        backoff: {$ref: "#/components/schemas/Duration"}
        max_backoff: {$ref: "#/components/schemas/Duration"}
        priority: {$ref: "#/components/schemas/Priority"}
        queue: {type: string}
        concurrency: {type: integer}
        rate: {$ref: "#/components/schemas/Rate"}
        max_queued: {type: integer}
        group_concurrency: {type: integer}
        group_rate: {$ref: "#/components/schemas/Rate"}
        group_max_queued: {type: integer}
        keep: {$ref: "#/components/schemas/Duration"}
        keep_max: {type: integer}
        keep_bytes: {$ref: "#/components/schemas/Size"}
        keep_failed: {$ref: "#/components/schemas/Duration"}
        isolation: {type: string, enum: [reuse, fresh]}
        entry: {type: string}
        args: {$ref: "#/components/schemas/Strings"}
        env: {type: object, additionalProperties: {type: string}}
        secrets: {$ref: "#/components/schemas/Strings"}
        allowed_hosts: {$ref: "#/components/schemas/Strings"}
        store: {type: string}

    Function:
      type: object
      required: [name, version, kind, module, settings, paused, jobs]
      properties:
        name: {type: string}
        version: {type: integer}
        kind: {type: string}
        module: {type: string, description: The SHA-256 of the module.}
        size: {type: integer}
        label: {type: string}
        deployed_at: {$ref: "#/components/schemas/Time"}
        settings: {$ref: "#/components/schemas/Settings"}
        paused: {type: boolean}
        jobs: {$ref: "#/components/schemas/Counts"}

    FunctionList:
      type: object
      required: [functions]
      properties:
        functions: {type: array, items: {$ref: "#/components/schemas/Function"}}

    VersionList:
      type: object
      required: [versions]
      properties:
        versions:
          type: array
          items:
            type: object
            required: [version, module, settings, current]
            properties:
              version: {type: integer}
              module: {type: string}
              size: {type: integer}
              kind: {type: string}
              label: {type: string}
              deployed_at: {$ref: "#/components/schemas/Time"}
              settings: {$ref: "#/components/schemas/Settings"}
              triggers: {type: array, nullable: true, items: {$ref: "#/components/schemas/NewTrigger"}}
              current: {type: boolean}

    Deployment:
      type: object
      required: [functions]
      additionalProperties: false
      properties:
        functions:
          type: array
          minItems: 1
          items:
            type: object
            required: [name]
            additionalProperties: false
            description: >
              Without a module the current one is kept. `settings` is laid over
              the defaults, and replaces the function's settings and, with
              `triggers`, its deployed triggers. Without it both are kept.
            properties:
              name: {type: string}
              module_base64: {type: string, format: byte}
              settings: {$ref: "#/components/schemas/Settings"}
              triggers: {type: array, items: {$ref: "#/components/schemas/NewTrigger"}}

    DeployReport:
      type: object
      required: [dry_run, changes]
      properties:
        dry_run: {type: boolean}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        warnings: {$ref: "#/components/schemas/Strings"}

    Change:
      type: object
      required: [function, version, action]
      properties:
        function: {type: string}
        version: {type: integer}
        action: {type: string, enum: [created, updated, unchanged]}
        module_changed: {type: boolean}
        settings_changed: {$ref: "#/components/schemas/Strings"}
        triggers_added: {$ref: "#/components/schemas/Strings"}
        triggers_changed: {$ref: "#/components/schemas/Strings"}
        triggers_removed: {$ref: "#/components/schemas/Strings"}

    NewTrigger:
      type: object
      required: [name, schedule]
      additionalProperties: false
      properties:
        name: {type: string}
        function: {type: string, description: "Needed, except in a deployment."}
        schedule: {type: string}
        timezone: {type: string}
        payload: {$ref: "#/components/schemas/PayloadInput"}
        missed: {type: string, enum: [once, skip, all]}
        overlap: {type: string, enum: [allow, queue, skip]}
        disabled: {type: boolean}
        priority: {$ref: "#/components/schemas/Priority"}

    Trigger:
      type: object
      required: [name, function, schedule, source, paused, next, fired]
      properties:
        name: {type: string}
        function: {type: string}
        schedule: {type: string}
        timezone: {type: string}
        payload: {type: string}
        missed: {type: string}
        overlap: {type: string}
        disabled: {type: boolean}
        priority: {$ref: "#/components/schemas/Priority"}
        source: {type: string, enum: [file, manual]}
        paused: {type: boolean}
        next: {$ref: "#/components/schemas/Time"}
        fired: {type: integer}
        skipped: {type: object, description: "Ticks that made no job, by reason.", additionalProperties: {type: integer}}
        last_success: {$ref: "#/components/schemas/Time"}
        recent:
          type: array
          nullable: true
          description: Up to 10 ticks, newest first.
          items:
            type: object
            properties:
              tick: {$ref: "#/components/schemas/Time"}
              job: {$ref: "#/components/schemas/JobID"}
              state: {type: string}

    TriggerList:
      type: object
      required: [triggers]
      properties:
        triggers: {type: array, items: {$ref: "#/components/schemas/Trigger"}}

    TickList:
      type: object
      required: [ticks]
      properties:
        ticks: {type: array, items: {$ref: "#/components/schemas/Time"}}

    EntryPage:
      type: object
      required: [entries]
      properties:
        entries:
          type: array
          items:
            type: object
            required: [key]
            properties:
              key: {type: string}
              value: {type: string}
              value_base64: {type: string, format: byte}
              expires_at: {$ref: "#/components/schemas/Time"}
        next: {type: string}

    Status:
      type: object
      required: [namespace, now, jobs, functions, workers, redis]
      properties:
        namespace: {type: string}
        now: {$ref: "#/components/schemas/Time"}
        jobs: {$ref: "#/components/schemas/Counts"}
        functions:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              version: {type: integer}
              queue: {type: string}
              paused: {type: boolean}
              jobs: {$ref: "#/components/schemas/Counts"}
              oldest_ready: {$ref: "#/components/schemas/Time"}
              unserved: {type: boolean, description: It has jobs that no live worker serves.}
              failed_bytes: {type: integer}
        workers:
          type: array
          items:
            type: object
            required: [id, capacity, running]
            properties:
              id: {type: string}
              host: {type: string}
              pid: {type: integer}
              capacity: {type: integer}
              running: {type: integer}
              queues: {$ref: "#/components/schemas/Strings"}
              secrets: {$ref: "#/components/schemas/Strings"}
              started_at: {$ref: "#/components/schemas/Time"}
        redis:
          type: object
          properties:
            address: {type: string}
            version: {type: string}
            persistence: {type: string, enum: [aof, snapshots, none, unknown]}
            replicas: {type: integer}
            used_memory: {type: integer}
            max_memory: {type: integer}
            failed_bytes: {type: integer}
        warnings: {$ref: "#/components/schemas/Strings"}

    Activity:
      type: object
      required: [step_seconds, points]
      properties:
        step_seconds: {type: integer}
        points:
          type: array
          description: Oldest first. The last step is still under way.
          items:
            type: object
            required: [time, attempts, succeeded, failed, retried, backlog, mean_wait_ms, max_wait_ms]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              attempts: {type: integer, description: Attempts that ended in any way.}
              succeeded: {type: integer}
              failed: {type: integer, description: Failed attempts that ended their job.}
              retried: {type: integer, description: Failed attempts that will be tried again.}
              backlog: {type: integer, nullable: true, description: Ready jobs at the step's last sample.}
              mean_wait_ms: {type: number, nullable: true}
              max_wait_ms: {type: number, nullable: true}

// The shapes that the API returns, and those that the modules share.
// Times are RFC 3339 strings, or null when they have not come.

/** @typedef {'scheduled'|'waiting'|'ready'|'running'|'succeeded'|'failed'|'cancelled'} State */
/** @typedef {Partial<Record<State, number>>} Counts */
/** @typedef {'retry'|'cancel'|'delete'} Action */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} function
 * @property {number} version
 * @property {State} state
 * @property {number} priority
 * @property {number} attempts
 * @property {string} worker
 * @property {string} error
 * @property {string} [payload]
 * @property {string} [payload_base64]
 * @property {string} [output]
 * @property {string} [output_base64]
 * @property {string} enqueued_at
 * @property {?string} run_at
 * @property {?string} started_at
 * @property {?string} finished_at
 * @property {string} [key]
 * @property {string} [lock]
 * @property {string} [group]
 * @property {string[]} [after]
 * @property {string} [parent]
 * @property {string} [trigger]
 * @property {string} [tick]
 * @property {{fraction: number, message?: string}} [progress]
 * @property {string} [reason]
 * @property {Attempt[]} [history]
 * @property {{name: string, kind: string, finished_at: ?string}[]} [steps]
 * @property {{name: string, total: number, unfinished: number, ids: ?string[]}[]} [children]
 */

/**
 * @typedef {object} Attempt
 * @property {number} number
 * @property {string} outcome
 * @property {number} version
 * @property {string} worker
 * @property {?string} started_at
 * @property {?string} finished_at
 * @property {string} [error]
 * @property {string} [logs]
 */

/** @typedef {Record<string, string|number|string[]|Record<string, string>>} Settings */

/**
 * @typedef {object} Build What a function and each of its versions have in common.
 * @property {string} module
 * @property {number} size
 * @property {string} kind
 * @property {string} [label]
 * @property {string} deployed_at
 * @property {Settings} settings
 */
/** @typedef {Build & {name: string, version: number, paused: boolean, jobs: Counts}} DeployedFunction */
/** @typedef {Build & {version: number, current: boolean, triggers?: ?object[]}} Version */

/**
 * @typedef {object} FunctionStatus
 * @property {string} name
 * @property {number} version
 * @property {string} queue
 * @property {boolean} paused
 * @property {boolean} unserved
 * @property {Counts} jobs
 * @property {?string} oldest_ready
 */

/**
 * @typedef {object} Worker
 * @property {string} id
 * @property {string} host
 * @property {number} pid
 * @property {number} capacity
 * @property {number} running
 * @property {?string[]} [queues]
 * @property {string} started_at
 */

/**
 * @typedef {object} Status
 * @property {string} namespace
 * @property {string} now
 * @property {Counts} jobs
 * @property {FunctionStatus[]} functions
 * @property {Worker[]} workers
 * @property {{address: string, version: string, persistence: string, used_memory: number, max_memory: number}} redis
 * @property {?string[]} [warnings]
 */

/**
 * @typedef {object} Point
 * @property {string} time
 * @property {number} attempts
 * @property {number} succeeded
 * @property {number} failed
 * @property {number} retried
 * @property {?number} backlog
 * @property {?number} mean_wait_ms
 * @property {?number} max_wait_ms
 */
/** @typedef {{step_seconds: number, points: Point[]}} Activity */

/**
 * @typedef {object} Trigger
 * @property {string} name
 * @property {string} function
 * @property {string} schedule
 * @property {string} [timezone]
 * @property {string} [payload]
 * @property {string} [missed]
 * @property {string} [overlap]
 * @property {number} [priority]
 * @property {boolean} [disabled]
 * @property {boolean} paused
 * @property {'file'|'manual'} source
 * @property {?string} next
 * @property {number} fired
 * @property {?Record<string, number>} [skipped]
 * @property {?string} last_success
 * @property {?{tick: string, job: string, state: State|''}[]} [recent]
 */

/** @typedef {{key: string, value?: string, value_base64?: string, expires_at?: ?string}} Entry */

/**
 * @typedef {object} View What a page is given.
 * @property {string} name The part of the address after the section: a name or an id.
 * @property {URLSearchParams} query
 * @property {() => void} redraw Draws the page again from what it last loaded.
 * @property {() => Promise<void>} reload
 * @property {() => boolean} left Whether the reader has gone to another page.
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {() => Promise<() => Element>} load Fetches the page's data, and returns what draws it.
 * @property {() => boolean} [held] Whether to put off the periodic reload.
 */

export {};

const MINUTE = 60e6;
const HOUR = 60 * MINUTE;

/** Silences, in microseconds, after which the engine stops waiting. */
export const SILENCE = {
  /** A session that ended with calls open, whose ends may follow. */
  endedSession: 2e6,
  /** A model request that no hook has followed. */
  unreportedCall: MINUTE,
  /** Another hook may run tests for minutes before it blocks a stop. */
  stoppedRun: 10 * MINUTE,
  /** A run that never stopped and has no call open. */
  idleRun: HOUR,
  idleSession: 4 * HOUR,
  /** A session with a tool or model call open. */
  busySession: 24 * HOUR,
} as const;

export const SWEEP_INTERVAL = MINUTE;

/** An equal hook with no id counts as a repeat only this soon after its twin. */
export const TWIN_WINDOW = 2e6;

export const LIMITS = {
  openSessions: 50_000,
  /** Closed sessions whose counters are kept. */
  rememberedSessions: 50_000,
  /** Ids kept over all closed sessions. */
  rememberedIds: 100_000,
  /** An open session knows at least this many of its latest ids. */
  recentIds: 4096,
  /** Model calls of one session that a transcript will tell again: the last of each subagent. */
  partialCalls: 50_000,
  /** Open or waiting scopes in one session. */
  heldScopes: 50_000,
  /** Commands of one session that are remembered as perhaps still running. */
  looseCommands: 64,
  /** Model requests of one session that wait for their hooks and rows. */
  waitingRequests: 1000,
  /** Among more calls than this, neither a name nor their order is taken to pick out one. */
  guessedAmong: 1000,
  depth: 128,
  marksPerScope: 1000,
} as const;

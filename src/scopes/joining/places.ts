/** Which run and turn an observation speaks of. Hooks go by their order, and records by their times. */
import type { Micros } from "../../core/events.ts";
import { isLatestTurn, UNNAMED_RUN, wasClosed } from "../tree/lookup.ts";
import { type Memo, recall } from "../tree/recent-ids.ts";
import type { End, Run, Turn } from "../tree/scope.ts";
import type { Session, Step } from "../tree/session.ts";
import type { BySource } from "./sources.ts";

interface PlaceRules {
  /** The run of an observation whose key, if it has one, names no unwritten run. */
  unnamedRun(step: Step): Run | undefined;
  /** Notes that this source has spoken of the run. */
  touch(step: Step, run: Run): void;
  /** The turn that was open when the observed activity began. It may have ended. */
  findTurn(step: Step, run: Run): Turn | undefined;
  /** Whether the other source has already told this part of the run, so that this can only add detail. */
  isCovered(step: Step, run: Run): boolean;
  /** Whether the observed activity began before an end that is already known. */
  precedes(step: Step, end: End): boolean;
  /** Whether it is too late to carry on the written run that it names. */
  isAfterItsRun(step: Step): boolean;
  /** The latest run, if we closed it before the agent did, as a gateway does when it shuts down. */
  runCutShort(session: Session): Memo | undefined;
  /** A run under way that has no key yet, and so takes the observation's. */
  runToName(session: Session): Run | undefined;
  /** Whether this work shows that the run has gone on to another attempt. */
  reenters(step: Step, run: Run): boolean;
}

/** Transcripts round their times down to the millisecond. */
const ROUNDING = 999;
/** A row may be written just after the hooks that follow what it records. */
const ROW_DELAY = 10_000;

function rowTime({ observation }: Step): Micros {
  const [first] = observation.signals;
  const isSupposed = first?.type === "llm.end" && first.startSupposed;
  return ((isSupposed ? undefined : observation.since) ?? observation.at) + ROUNDING;
}

export const PLACES: BySource<PlaceRules> = {
  hook: {
    unnamedRun({ session, observation }) {
      const { current } = session.runs;
      return observation.runKey === undefined && !current?.end ? current : undefined;
    },
    touch(step, run) {
      run.facts.hookedUntil = step.at;
    },
    findTurn(_step, run) {
      let found: Turn | undefined;
      for (const turn of run.turns ?? []) if (isLatestTurn(run, turn)) found = turn;
      return found;
    },
    isCovered: () => false,
    precedes: () => false,
    isAfterItsRun: () => false,
    runCutShort({ runs, recent, nextRunSeq }) {
      const memo = runs.size === 0 ? recall(recent, "run", UNNAMED_RUN) : undefined;
      const isLatest = memo?.counters?.run_seq === nextRunSeq - 1;
      return isLatest && !memo.reported && !memo.resumable ? memo : undefined;
    },
    runToName: ({ runs: { current } }) =>
      current?.phase === "open" && current.facts.key === undefined ? current : undefined,
    reenters: (_step, run) => run.phase === "stopped",
  },
  record: {
    unnamedRun(step) {
      const { runs } = step.session;
      // Hooks that name no run can be matched only by time.
      const time = rowTime(step);
      const run = (step.observation.runKey === undefined ? runs : runs.keyless()).findLast(
        ({ at }) => at <= time,
      );
      // A call with no start of its own is dated from the prompt's row, which is written before the prompt's hook.
      return run ?? runs.keyless().findLast(({ at }) => at <= step.at);
    },
    touch() {},
    findTurn(step, run) {
      const { attempt } = step.observation;
      let found: Turn | undefined;
      for (const turn of run.turns ?? []) {
        const fits =
          attempt === undefined ? turn.at <= rowTime(step) : turn.counters?.attempt_index === attempt;
        if (fits || !found) found = turn;
      }
      return found;
    },
    isCovered(step, run) {
      if ((run.facts.hookedUntil ?? 0) + ROW_DELAY >= step.at) return true;
      if (run.hooked && !run.end && !run.facts.latest) return true;
      // Some hooks are silent from a turn's start until the model has replied.
      for (const turn of run.turns ?? []) {
        if (turn.hooked && !turn.end && !turn.facts.replied) return true;
      }
      return false;
    },
    precedes: (step, end) => step.since <= end.knownAt,
    isAfterItsRun: (step) => !findRun(step) && wasClosed(step),
    runCutShort: () => undefined,
    runToName: () => undefined,
    reenters: ({ observation }, run) => (observation.attempt ?? 0) > run.facts.attempt,
  },
};

/** The unwritten run that the observation speaks of. It may have ended. */
export function findRun(step: Step): Run | undefined {
  const rules = PLACES[step.source];
  const key = step.observation.runKey;
  const run = (key === undefined ? undefined : step.session.runs.named(key).at(-1)) ?? rules.unnamedRun(step);
  if (run) rules.touch(step, run);
  return run;
}

export const findTurn = (step: Step, run: Run): Turn | undefined => PLACES[step.source].findTurn(step, run);

export const isCovered = (step: Step, run: Run): boolean => PLACES[step.source].isCovered(step, run);

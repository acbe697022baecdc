/** Signals about turns. */
import type { TurnEnd, TurnStart } from "../../core/signals.ts";
import { findTurn, PLACES } from "../joining/places.ts";
import { RUNS } from "../joining/runs.ts";
import { countRepeat } from "../joining/sources.ts";
import { callKey, isLatestTurn, turnKey } from "../tree/lookup.ts";
import { IMPLIED } from "../tree/origins.ts";
import { endOpen, isReported, markEnded, markStopped, reportedEnd } from "../tree/phases.ts";
import { REPORTED, remember, UNREPORTED } from "../tree/recent-ids.ts";
import type { Run, Turn } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { runOf } from "../tree/shape.ts";
import { finish } from "../writing/release.ts";
import { markLateEnd } from "./marks.ts";
import { ensureRun, ensureTurn, openRun, openTurn } from "./placement.ts";
import { placeByOrder } from "./spawns.ts";

export function startTurn(step: Step, { id }: TurnStart): void {
  const { session } = step;
  const rules = RUNS[step.source];
  if (PLACES[step.source].isAfterItsRun(step)) return;
  const run = ensureRun(step);
  const current = findTurn(step, run);
  if (rules.repeatsTurnStart(step, run, current, id)) return countRepeat(step);
  if (id !== undefined) remember(session.recent, "turn", turnKey(step, run, id), UNREPORTED);
  if (current && rules.wasOutrun(current)) {
    current.facts.id = id;
    return;
  }
  session.calls.delete(callKey.thread(undefined));
  openTurn(step, run, {}, id);
}

export function endTurn(step: Step, signal: TurnEnd): void {
  const ending = RUNS[step.source].identifyTurnEnd(step, signal);
  if (ending.is === "repeat") return countRepeat(step);
  if (ending.is === "late") return markLateEnd(step, ending.closed, signal);
  if (ending.is === "correction") return finishTurn(step, ending.turn, signal);

  if (ending.is === "end_of_next_run") openRun(step, { beginning: IMPLIED });
  const turn = (ending.is === "end" && ending.turn) || turnWithLostStart(step);
  const run = runOf(turn) as Run;
  if (signal.id !== undefined) remember(step.session.recent, "turn", turnKey(step, run, signal.id), REPORTED);
  if (signal.stop) run.facts.stops++;
  finishTurn(step, turn, signal);
}

function turnWithLostStart(step: Step): Turn {
  const turn = ensureTurn(step);
  return turn.end ? openTurn(step, runOf(turn) as Run, { beginning: IMPLIED }) : turn;
}

function finishTurn(step: Step, turn: Turn, signal: TurnEnd): void {
  const run = runOf(turn) as Run;
  const end = reportedEnd(step, signal);
  if (signal.refusal) {
    const asking = [...step.session.tools.values()].findLast(
      (tool) => tool.facts.progress === "asking" && !tool.end,
    );
    if (asking) markEnded(asking, reportedEnd(step, { outcome: "blocked", inferred: "permission_refused" }));
  }
  if (signal.outcome === "interrupted") {
    placeByOrder(step, run);
    endOpen(step, turn, "interrupted", "interrupted");
  }
  if (isLatestTurn(run, turn)) {
    if (run.end && !isReported(run.end)) markEnded(run, { ...end });
    else if (signal.stop && !run.end) markStopped(run, end);
  }
  finish(step, turn, end);
}

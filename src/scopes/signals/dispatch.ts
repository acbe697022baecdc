import { type Signal, wrap } from "../../core/signals.ts";
import type { Step } from "../tree/session.ts";
import { tieLooseEnds } from "../writing/run-status.ts";
import { addMark, markGap, markNews } from "./marks.ts";
import { endCall } from "./model-call-ends.ts";
import { noteProgress, startCall } from "./model-calls.ts";
import { endAttempt, endRun, startAttempt, startRun } from "./runs.ts";
import { endSession, noteCost, noteTranscript, startSession, stopLingering } from "./sessions.ts";
import { endSubagent, startSubagent } from "./subagents.ts";
import { endTool, startTool } from "./tools.ts";
import { endTurn, startTurn } from "./turns.ts";
import { endRequest, startRequest, sweepRequests } from "./wire-calls.ts";

export function applyStep(step: Step): void {
  const { session, observation } = step;
  if (observation.signals[0]?.type !== "transcript")
    session.lastKnownAt = Math.max(session.lastKnownAt, step.at);
  stopLingering(step);
  for (const signal of observation.signals) {
    tieLooseEnds(step, signal);
    dispatch(step, signal);
  }
  sweepRequests(step);
}

function dispatch(step: Step, signal: Signal): void {
  const inSubagent = step.observation.subagentId !== undefined;
  switch (signal.type) {
    case "tool.start":
      return startTool(step, signal);
    case "tool.end":
      return endTool(step, signal);
    case "llm.start":
      return startCall(step, signal);
    case "llm.progress":
      return noteProgress(step, signal);
    case "llm.end":
      return endCall(step, signal);
    case "wire.start":
      return startRequest(step, signal);
    case "wire.end":
      return endRequest(step, signal);
    case "subagent.start":
      return startSubagent(step, signal);
    case "subagent.end":
      return endSubagent(step, signal);
    case "run.link":
      step.session.nextRunLink = signal.link;
      return;
    case "mark":
      return addMark(step, signal);
    case "gap":
      return markGap(step, signal);
    case "cost":
      return noteCost(step, signal);
    case "transcript":
      return noteTranscript(step, signal);
    case "session.start":
      return inSubagent ? markInSubagent(step) : startSession(step, signal);
    case "session.end":
      return inSubagent ? markInSubagent(step) : endSession(step, signal);
    case "run.start":
      return inSubagent ? markInSubagent(step, signal.prompt) : startRun(step, signal);
    case "run.end":
      return inSubagent ? markInSubagent(step) : endRun(step, signal);
    case "attempt.start":
      return inSubagent ? markInSubagent(step) : startAttempt(step);
    case "attempt.end":
      return inSubagent ? markInSubagent(step) : endAttempt(step);
    case "turn.start":
      return inSubagent ? markInSubagent(step) : startTurn(step, signal);
    case "turn.end":
      return inSubagent ? markInSubagent(step) : endTurn(step, signal);
  }
}

/** A subagent's own prompts and turns are not the session's, and move no counter. */
function markInSubagent(step: Step, prompt?: string): void {
  markNews(step, wrap("prompt", prompt));
}

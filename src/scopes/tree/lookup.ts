/** Keeps a session's look-up tables in step with its tree. */
import { isReported, markWritten } from "./phases.ts";
import { REPORTED, recall, remember } from "./recent-ids.ts";
import type { Llm, Run, Scope } from "./scope.ts";
import type { Session, Step } from "./session.ts";
import { countersOf, detach } from "./shape.ts";

export const callKey = {
  request: (id: string): string => `request:${id}`,
  response: (id: string): string => `response:${id}`,
  thread: (subagentId: string | undefined): string => `thread:${subagentId ?? ""}`,
};

/** Where hooks name no runs, only the latest is remembered. */
export const UNNAMED_RUN = "";

/** The key of a subagent's scope that is not yet written, although a continuation has taken its id. */
export const earlierLife = (subagentId: string): string => `${subagentId}\nearlier`;

/** The user's commands are remembered apart, since their ids start again with each process. */
export function kindOf({ byUser }: { byUser?: boolean }): string {
  return byUser ? "user-tool" : "tool";
}

export function indexCall(session: Session, call: Llm): void {
  const { id, responseId } = call.facts;
  if (id !== undefined) session.calls.set(callKey.request(id), call);
  if (responseId !== undefined) session.calls.set(callKey.response(responseId), call);
}

/** Whether the run that the observation names has been written. */
export function wasClosed({ session, observation: { runKey } }: Step): boolean {
  return runKey !== undefined && recall(session.recent, "run", runKey) !== undefined;
}

/** Clients restart their own turn numbers, so an id holds only within its attempt. */
export function turnKey(step: Step, run: Run, id: string): string {
  return `${run.counters?.run_seq}/${step.observation.attempt ?? run.facts.attempt}/${id}`;
}

export function isLatestTurn(run: Run, turn: Scope): boolean {
  return turn.counters?.turn_seq === run.facts.latest?.turn_seq;
}

/** Drops a call that another scope stands for. */
export function discard(step: Step, call: Llm): void {
  detach(call);
  unindex(step, call);
}

/** Takes a scope out of the tables, leaving enough to recognise its hooks if they come again. */
export function unindex({ session, effects }: Step, scope: Scope): void {
  const { recent } = session;
  const reported = isReported(scope.end);
  markWritten(scope);
  session.held--;
  effects.counts.openScopes--;

  switch (scope.role) {
    case "tool": {
      const { id } = scope.facts;
      session.tools.delete(id ?? scope.identity);
      if (id !== undefined)
        remember(recent, kindOf(scope.facts), id, reported ? REPORTED : { reported, life: session.lives });
      return;
    }
    case "llm": {
      const { id, responseId } = scope.facts;
      const unhooked = scope.end?.hook === undefined;
      for (const key of [id && callKey.request(id), responseId && callKey.response(responseId)]) {
        if (!key) continue;
        session.calls.delete(key);
        remember(recent, "llm", key, { reported, unhooked, recorded: scope.recorded });
      }
      const thread = callKey.thread(scope.startEvent?.metadata.subagent_id);
      if (session.calls.get(thread) === scope) session.calls.delete(thread);
      return;
    }
    case "subagent":
      for (const key of [scope.subagentId ?? "", earlierLife(scope.subagentId ?? "")]) {
        if (session.subagents.get(key) === scope) session.subagents.delete(key);
      }
      session.spawns.delete(scope.facts.spawnedBy ?? "");
      remember(recent, "subagent", scope.subagentId ?? "", { reported, counters: countersOf(scope) });
      return;
    case "run": {
      const { key, latest: counters = scope.counters } = scope.facts;
      session.runs.delete(scope);
      session.spawns.deleteOfRun(scope.counters?.run_seq);
      const resumable = scope.end?.waitsFor === "resume";
      remember(recent, "run", key ?? UNNAMED_RUN, { reported, counters, resumable });
      return;
    }
    case "session":
      session.root = undefined;
      session.ended = reported;
  }
}

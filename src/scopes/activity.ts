/** What an open session is doing, for those who watch it. Nothing here changes it. */
import type { JsonObject, Mark, Micros, ScopeStart } from "../core/events.ts";
import type { SessionRef } from "../core/signals.ts";
import { wasLeftBehind } from "./tree/phases.ts";
import type { Scope, Tool } from "./tree/scope.ts";
import type { Session } from "./tree/session.ts";
import { inputOf } from "./tree/shape.ts";

export interface Doing {
  readonly doing: "approval" | "tool" | "model" | "idle";
  readonly since: Micros;
  readonly tool?: { readonly name: string; readonly input?: JsonObject };
}

export interface Activity extends SessionRef, Doing {
  /** The data of the session's start. */
  readonly data?: JsonObject;
  /** How many further tool calls are open. */
  readonly otherTools: number;
  /** The time of its latest hook or row. */
  readonly lastKnownAt: Micros;
  /** The scopes whose starts have been written and whose ends have not. Parents come first. */
  readonly begun: readonly { readonly start: ScopeStart; readonly marks: readonly Mark[] }[];
}

const within = (scope: Scope): Scope[] => [scope, ...[...(scope.children ?? [])].flatMap(within)];

/** A call that only waits for its subagent, or for the calls inside it, is not the work itself. */
function isAtWork(scope: Scope): scope is Tool {
  if (scope.role !== "tool" || scope.end || wasLeftBehind(scope)) return false;
  return [...(scope.children ?? [])].every((child) => child.end);
}

function doingOf(tools: readonly Tool[], scopes: readonly Scope[], lastKnownAt: Micros): Doing {
  const asking = tools.find(({ facts }) => facts.progress === "asking");
  const call = asking ?? tools[0];
  if (call) {
    const tool = { name: call.name, input: inputOf(call) ?? undefined };
    return { doing: asking ? "approval" : "tool", since: asking?.facts.askedAt ?? call.at, tool };
  }
  const open = scopes.filter(({ phase }) => phase === "open");
  const isWorking = open.some(({ role }) => role === "run" || role === "subagent" || role === "llm");
  const since = open.find(({ role }) => role === "llm")?.at ?? lastKnownAt;
  return { doing: isWorking ? "model" : "idle", since };
}

export function activityOf({ root, agent, sessionId, tenant, lastKnownAt }: Session): Activity[] {
  if (!root) return [];
  const scopes = within(root);
  const tools = scopes.filter(isAtWork).sort((a, b) => a.at - b.at);
  return [
    {
      agent,
      sessionId,
      tenant,
      ...doingOf(tools, scopes, lastKnownAt),
      data: inputOf(root) ?? undefined,
      otherTools: Math.max(0, tools.length - 1),
      lastKnownAt,
      begun: scopes.flatMap(({ startEvent: start, marks = [] }) =>
        start ? { start, marks: [...marks] } : [],
      ),
    },
  ];
}

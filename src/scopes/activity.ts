/** What an open session is doing, for those who watch it. Nothing here changes it. */
import type { EndMetadata, JsonObject, Micros, ScopeEnd } from "../core/events.ts";
import type { SessionRef } from "../core/signals.ts";
import { wasLeftBehind } from "./tree/phases.ts";
import type { Scope, Tool, Totals } from "./tree/scope.ts";
import type { Session } from "./tree/session.ts";
import { inputOf } from "./tree/shape.ts";
import { addTotals, describeTotals } from "./writing/totals.ts";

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
  /** Each scope whose start has been written and whose end has not, as it stands. Parents come first. */
  readonly begun: readonly ScopeEnd[];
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

function soFar(scope: Scope, { root, lastKnownAt }: Session): ScopeEnd[] {
  const { startEvent: start, marks = [], markCount } = scope;
  if (!start || !root?.startEvent) return [];
  const metadata: EndMetadata = { ...start.metadata, outcome: "unknown" };
  const parts = within(scope).flatMap(({ totals }) => totals ?? []);
  const totals = parts.reduce<Totals | undefined>(addTotals, undefined);
  if (totals) describeTotals(totals, metadata);
  return [
    {
      kind: "end",
      start,
      at: Math.max(lastKnownAt, start.at + 1),
      data: null,
      metadata,
      attributes: start.attributes,
      marks: [...marks],
      omittedMarks: markCount - marks.length,
      sessionUuid: root.startEvent.uuid,
    },
  ];
}

export function activityOf(session: Session): Activity[] {
  const { root, agent, sessionId, tenant, lastKnownAt } = session;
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
      begun: scopes.flatMap((scope) => soFar(scope, session)),
    },
  ];
}

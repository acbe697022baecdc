/** What the ledger keeps of a scope. Receipts are plain data, and hold no content. */
import { hash } from "node:crypto";
import type { Metadata, Micros, Role, ScopeEnd, ScopeStart } from "../core/events.ts";
import type { SessionRef } from "../core/signals.ts";
import { spanIdOf } from "../exporters/otel/ids.ts";

export interface Receipt {
  readonly spanId: string;
  readonly parentId?: string | null;
  /** Equal for two sources' reports of a call that they share no id for. Only such calls have times. */
  readonly likeness?: number | null;
  readonly started?: Micros | null;
  readonly ended?: Micros | null;
}

/** A session or run that a gateway has open. */
export interface Hold {
  readonly spanId: string;
  readonly role: Role;
  readonly started: Micros;
}

export const sessionOf = ({ agent_kind, session_id, tenant }: Metadata): SessionRef => ({
  agent: agent_kind,
  sessionId: session_id,
  tenant,
});

/** Providers' and models' ids are the same in every source. The user's own commands have none. */
function likenessOf({ start, metadata, runUuid }: ScopeEnd): string | undefined {
  const { usage, response_id } = metadata;
  if (start.role === "llm" && response_id === undefined)
    return `${usage?.input_tokens}/${usage?.output_tokens}`;
  return start.role === "tool" && (runUuid === undefined || start.toolCallId === undefined)
    ? start.name
    : undefined;
}

export function receiptOf(end: ScopeEnd): Receipt {
  const { uuid, parentUuid, at } = end.start;
  const ids = { spanId: spanIdOf(uuid), parentId: parentUuid && spanIdOf(parentUuid) };
  const likeness = likenessOf(end);
  if (likeness === undefined) return ids;
  return {
    ...ids,
    likeness: Number.parseInt(hash("sha1", likeness).slice(0, 7), 16),
    started: at,
    ended: end.at,
  };
}

export function holdOf({ uuid, role, at }: ScopeStart): Hold | undefined {
  return role === "session" || role === "run" ? { spanId: spanIdOf(uuid), role, started: at } : undefined;
}

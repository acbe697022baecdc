/** Makes scope events again of a session's stored rows, so that all that draws or exports events can take them. */
import type { EndMetadata, Mark, Metadata, ScopeEnd, ScopeEvent, ScopeStart } from "../../core/events.ts";
import { hexOf } from "../../exporters/otel/ids.ts";
import type { ScopeNode } from "../../exporters/scope-tree.ts";
import { uuidOf } from "../../scopes/index.ts";
import { Part } from "../../store/parts.ts";
import { type ScopeRow, SESSION_ROW_ID } from "../../store/rows.ts";
import type { SessionRow } from "./lookup.ts";

const dashed = (hex: string): string =>
  [hex.slice(0, 8), hex.slice(8, 12), hex.slice(12, 16), hex.slice(16, 20), hex.slice(20)].join("-");

function metadataOf(session: SessionRow, row: ScopeRow, inferred: string | undefined): Metadata {
  return {
    scope_role: row.role,
    session_id: session.session_id,
    agent_kind: session.agent,
    tenant: session.tenant || undefined,
    run_seq: row.run_seq,
    attempt_index: row.attempt_index,
    turn_seq: row.turn_seq,
    subagent_id: row.subagent_id,
    inferred,
  };
}

function dataOf({ cwd }: SessionRow, { role, summary }: ScopeRow, parent?: ScopeStart): ScopeStart["data"] {
  if (role === "session") return cwd === null ? null : { cwd };
  // A subagent's task is stored once, with the call that started it.
  const task = role === "subagent" && parent?.role === "tool" ? parent.data?.summary : undefined;
  if (task) return { prompt: task };
  if (summary === undefined) return null;
  return role === "run" ? { prompt: summary } : { summary };
}

function resultOf(row: ScopeRow): Omit<EndMetadata, keyof Metadata> {
  const { input_tokens, output_tokens = 0, cache_read_tokens, cache_write_tokens, reasoning_tokens } = row;
  return {
    outcome: row.outcome ?? "unknown",
    exit_code: row.exit_code,
    rule: row.rule,
    approval_wait_ms: row.approval_wait_ms,
    provider: row.provider,
    finish_reason: row.finish_reason,
    http_status: row.http_status,
    purpose: row.purpose,
    time_to_first_token_ms: row.time_to_first_token_ms,
    usage:
      input_tokens === undefined
        ? undefined
        : { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens },
    cache_write_1h_tokens: row.cache_write_1h_tokens,
    cost_usd: row.cost_usd,
    cost_reported: row.cost_reported && true,
    partial_usage: row.partial_usage && true,
    service_tier: row.service_tier,
    web_searches: row.web_searches,
    inference_geo: row.inference_geo,
    attempts: row.attempts,
    failed_tools: row.role === "run" ? 0 : undefined,
    llm_retries: row.llm_retries,
    retried: row.llm_retries === undefined ? undefined : row.llm_retries > 0,
  };
}

function gapsOf({ history_missing }: ScopeRow, { uuid, at, metadata }: ScopeStart): Mark[] {
  return (history_missing?.split(",") ?? []).map((reason, index) => ({
    kind: "mark",
    uuid: uuidOf(`${uuid}/${index}`),
    parentUuid: uuid,
    name: "history_missing",
    at,
    data: null,
    metadata: { ...metadata, scope_role: undefined, inferred: undefined, reason },
  }));
}

/** A scope keeps its span id, and a run its whole uuid. One whose parent is not stored hangs from the session. */
export function treeOf(session: SessionRow, rows: readonly ScopeRow[]): ScopeNode {
  const { agent, session_id, tenant, first_at } = session;
  const sessionUuid = uuidOf(JSON.stringify([tenant, agent, session_id]));
  const firstHalf = hexOf(sessionUuid).slice(0, 16);
  const children = new Map(rows.map(({ id }): [string, ScopeRow[]] => [id, []]));
  const top: ScopeRow[] = [];
  for (const row of rows) if (row.role !== "session") (children.get(row.parent ?? "") ?? top).push(row);
  children.set(SESSION_ROW_ID, top);

  function build(row: ScopeRow, parent?: ScopeStart, runAbove?: string): [ScopeNode, Part] {
    const uuid = parent ? dashed(row.trace_id ?? firstHalf + row.id) : sessionUuid;
    const runUuid = row.role === "run" ? uuid : runAbove;
    const start: ScopeStart = {
      kind: "start",
      uuid,
      parentUuid: parent?.uuid ?? null,
      role: row.role,
      name: row.name,
      // Hooks and files date one moment a little apart, and either may have dated a row.
      at: parent ? Math.max(row.start_at, parent.at) : Math.min(row.start_at, first_at),
      model: row.role === "llm" ? row.name : undefined,
      data: dataOf(session, row, parent),
      metadata: metadataOf(session, row, row.start_inferred),
    };
    const marks = gapsOf(row, start);
    const built = (children.get(row.id) ?? []).map((child) => build(child, start, runUuid));
    const node: ScopeNode = { start, children: built.map(([child]) => child), marks };
    const sum = built.reduce((whole, [, part]) => whole.add(part), new Part());
    sum.addMarks(marks);
    if (row.end_at === undefined) return [node, sum];
    const metadata = Object.assign(metadataOf(session, row, row.end_inferred), resultOf(row));
    const end: ScopeEnd = {
      kind: "end",
      start,
      at: Math.max(row.end_at, start.at + 1, sum.to),
      data: null,
      error: row.error,
      metadata: built.length + marks.length > 0 ? sum.describe(metadata) : metadata,
      marks,
      omittedMarks: 0,
      sessionUuid,
      runUuid,
    };
    node.end = end;
    return [node, sum.add(Part.of(end))];
  }

  const stored = rows.find(({ role }) => role === "session");
  return build(
    stored ?? { role: "session", id: SESSION_ROW_ID, source: "files", name: agent, start_at: first_at },
  )[0];
}

export function* eventsOf({ start, end, marks, children }: ScopeNode): Generator<ScopeEvent> {
  yield start;
  yield* marks;
  for (const child of children) yield* eventsOf(child);
  if (end) yield end;
}

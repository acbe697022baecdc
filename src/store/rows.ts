/** Scope events as the store keeps them: small, flat and plain, so that they can cross threads. */
import type { Billing } from "../core/billing.ts";
import type { EndMetadata, Metadata, Micros, Role, ScopeEnd, ScopeStart, Usage } from "../core/events.ts";
import { failureOf, subjectOf } from "../exporters/gist.ts";
import { hexOf, spanIdOf } from "../exporters/otel/ids.ts";
import { excerpt, printable } from "../exporters/terminal-text.ts";
import { keyOf } from "./keys.ts";

/** A gateway's scopes are `hooks` even if it joins the files to them. `both` means that the two gave one id. */
export type RowSource = "hooks" | "files" | "both";

type Kept = Pick<
  EndMetadata,
  | keyof Billing
  | "outcome"
  | "run_seq"
  | "attempt_index"
  | "turn_seq"
  | "subagent_id"
  | "cost_usd"
  | "cache_write_1h_tokens"
  | "http_status"
  | "provider"
  | "purpose"
  | "finish_reason"
  | "time_to_first_token_ms"
  | "approval_wait_ms"
  | "exit_code"
  | "rule"
  | "attempts"
  | "llm_retries"
>;

/** Keys are the columns' names. Ids are span ids. */
export interface ScopeRow extends Partial<Kept>, Partial<Usage> {
  role: Role;
  id: string;
  source: RowSource;
  name: string;
  start_at: Micros;
  /** Absent while it is open. */
  end_at?: Micros;
  /** Absent directly under the session. */
  parent?: string;
  run?: string;
  /** A run's whole uuid, without its hyphens. */
  trace_id?: string;
  /** A short hash of a tool call's id, a response's id, or the id of the call that started a subagent. */
  call_key?: number;
  cost_reported?: 1;
  partial_usage?: 1;
  /** The reasons of its own `history_missing` marks, joined by commas. */
  history_missing?: string;
  start_inferred?: string;
  end_inferred?: string;
  summary?: string;
  error?: string;
}

/** Each source and each resumption has a session scope of its own. The store keeps them as one. */
export const SESSION_ROW_ID = "0".repeat(16);
/** In characters. Prompts are few and are searched most, while tools make up much of the store. */
const KEPT = { prompt: 4000, argument: 500, error: 500 };

const callKeyOf = (id: string | undefined): number | undefined =>
  id === undefined ? undefined : keyOf(id) % 2 ** 31;

/** The text is masked already, so a cut cannot hide a secret from the rules. */
const oneLine = (text: string | undefined, length: number): string | undefined =>
  text ? printable(excerpt(text, length)) : undefined;

export function rowOfStart(start: ScopeStart, source: RowSource): ScopeRow {
  const { role, uuid, parentUuid, metadata } = start;
  return {
    role,
    id: role === "session" ? SESSION_ROW_ID : spanIdOf(uuid),
    source,
    name: start.name,
    start_at: start.at,
    parent:
      parentUuid === null || isOutsideRuns(metadata) || role === "run" ? undefined : spanIdOf(parentUuid),
    run_seq: metadata.run_seq,
    attempt_index: metadata.attempt_index,
    turn_seq: metadata.turn_seq,
    subagent_id: metadata.subagent_id,
    trace_id: role === "run" ? hexOf(uuid) : undefined,
    call_key: callKeyOf(start.toolCallId),
    start_inferred: metadata.inferred,
    summary: oneLine(subjectOf(start), role === "run" ? KEPT.prompt : KEPT.argument),
  };
}

const isOutsideRuns = ({ run_seq }: Metadata): boolean => run_seq === undefined;

export function rowOfEnd(end: ScopeEnd, source: RowSource): ScopeRow {
  const { start, metadata, runUuid } = end;
  const gaps = end.marks.filter(({ name }) => name === "history_missing");
  const row = rowOfStart(start, source);
  const { usage } = metadata;
  // Every row has one shape. Adding to the start's row, or spreading it, takes several times as long.
  return {
    role: row.role,
    id: row.id,
    source,
    name: row.name,
    start_at: row.start_at,
    run_seq: row.run_seq,
    attempt_index: row.attempt_index,
    turn_seq: row.turn_seq,
    subagent_id: row.subagent_id,
    trace_id: row.trace_id,
    start_inferred: row.start_inferred,
    summary: row.summary,
    input_tokens: usage?.input_tokens,
    output_tokens: usage?.output_tokens,
    cache_read_tokens: usage?.cache_read_tokens,
    cache_write_tokens: usage?.cache_write_tokens,
    reasoning_tokens: usage?.reasoning_tokens,
    end_at: end.at,
    parent:
      start.parentUuid === null || start.parentUuid === end.sessionUuid
        ? undefined
        : spanIdOf(start.parentUuid),
    run: runUuid && spanIdOf(runUuid),
    call_key: row.call_key ?? callKeyOf(metadata.response_id ?? metadata.spawned_by),
    outcome: metadata.outcome,
    cache_write_1h_tokens: metadata.cache_write_1h_tokens,
    cost_usd: metadata.cost_usd,
    cost_reported: metadata.cost_reported && 1,
    partial_usage: metadata.partial_usage && 1,
    http_status: metadata.http_status,
    provider: metadata.provider,
    service_tier: metadata.service_tier,
    web_searches: metadata.web_searches,
    inference_geo: metadata.inference_geo,
    purpose: metadata.purpose,
    finish_reason: metadata.finish_reason,
    time_to_first_token_ms: metadata.time_to_first_token_ms,
    approval_wait_ms: metadata.approval_wait_ms,
    exit_code: metadata.exit_code,
    rule: metadata.rule,
    attempts: metadata.attempts,
    llm_retries: metadata.llm_retries,
    history_missing: gaps.map((mark) => mark.metadata.reason ?? "unknown").join() || undefined,
    end_inferred: metadata.inferred,
    error: oneLine(failureOf(end), KEPT.error),
  } satisfies ScopeRow & Record<keyof ScopeRow, unknown>;
}

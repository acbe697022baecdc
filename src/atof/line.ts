import type {
  Attributes,
  EndMetadata,
  Mark,
  Metadata,
  Role,
  ScopeEnd,
  ScopeEvent,
  ScopeStart,
} from "../core/events.ts";
import { formatTime } from "../core/time.ts";

const CATEGORIES: Record<Role, string> = {
  session: "agent",
  run: "agent",
  subagent: "agent",
  turn: "function",
  tool: "tool",
  llm: "llm",
};

/** Ours even on a line that lacks them: a caller's `outcome` on a start would mislead a reader too. */
const OUR_KEYS: Record<keyof EndMetadata | "details" | "error", true> = {
  scope_role: true,
  session_id: true,
  agent_kind: true,
  tenant: true,
  run_seq: true,
  attempt_index: true,
  turn_seq: true,
  subagent_id: true,
  hook_event_name: true,
  inferred: true,
  reason: true,
  outcome: true,
  exit_code: true,
  rule: true,
  approval_wait_ms: true,
  spawned_by: true,
  provider: true,
  response_id: true,
  finish_reason: true,
  http_status: true,
  purpose: true,
  time_to_first_token_ms: true,
  usage: true,
  cache_write_1h_tokens: true,
  cost_usd: true,
  cost_reported: true,
  partial_usage: true,
  inference_geo: true,
  service_tier: true,
  web_searches: true,
  attempts: true,
  failed_tools: true,
  llm_retries: true,
  retried: true,
  supervised_by: true,
  total_usage: true,
  total_cost_usd: true,
  calls_without_usage: true,
  calls_without_cost: true,
  details: true,
  error: true,
};

/** One ATOF 0.1 line, with its newline. Equal events give equal text. */
export function atofLine(event: ScopeEvent): string {
  if (event.kind === "mark") return markLine(event);
  if (event.kind === "start") return scopeLine(event, event, "");
  return scopeLine(
    event,
    event.start,
    event.error === undefined ? "" : `,"error":${JSON.stringify(event.error)}`,
  );
}

function scopeLine(event: ScopeStart | ScopeEnd, start: ScopeStart, moreMetadata: string): string {
  return (
    `{"kind":"scope","scope_category":"${event.kind}","atof_version":"0.1",${identity(start, event.at)},` +
    `"category":"${CATEGORIES[start.role]}","category_profile":${profile(start)},"attributes":[],` +
    `"data":${JSON.stringify(event.data)},` +
    `"metadata":${metadata(event.metadata, event.attributes, moreMetadata)}}\n`
  );
}

/** NVIDIA's converter makes a step of any mark with `data`, which parts a tool's result from its call. */
function markLine(mark: Mark): string {
  const details = mark.data === null ? "" : `,"details":${JSON.stringify(mark.data)}`;
  return (
    `{"kind":"mark","atof_version":"0.1",${identity(mark, mark.at)},` +
    `"data":null,"metadata":${metadata(mark.metadata, mark.attributes, details)}}\n`
  );
}

function identity({ uuid, parentUuid, name }: ScopeStart | Mark, at: number): string {
  const parent = parentUuid === null ? "null" : `"${parentUuid}"`;
  return `"uuid":"${uuid}","parent_uuid":${parent},"timestamp":"${formatTime(at)}","name":${JSON.stringify(name)}`;
}

function profile({ role, toolCallId, model }: ScopeStart): string {
  if (role === "tool")
    return toolCallId === undefined ? "{}" : `{"tool_call_id":${JSON.stringify(toolCallId)}}`;
  if (role === "llm") return model === undefined ? "{}" : `{"model_name":${JSON.stringify(model)}}`;
  return "null";
}

function metadata(ours: Metadata, attributes: Attributes | undefined, more: string): string {
  let members = more;
  for (const key in attributes) {
    const name = Object.hasOwn(OUR_KEYS, key) ? `attribute.${key}` : key;
    members += `,${JSON.stringify(name)}:${JSON.stringify(attributes[key])}`;
  }
  const text = JSON.stringify(ours);
  return members === "" ? text : `${text.slice(0, -1)}${members}}`;
}

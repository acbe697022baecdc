import type { Attributes, Mark, Metadata, Role, ScopeEnd, ScopeEvent, ScopeStart } from "../core/events.ts";
import { formatTime } from "../core/time.ts";
import { ATTRIBUTE_PREFIX, OUR_KEYS } from "./metadata-keys.ts";

export const CATEGORIES: Record<Role, string> = {
  session: "agent",
  run: "agent",
  subagent: "agent",
  turn: "function",
  tool: "tool",
  llm: "llm",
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
    const name = OUR_KEYS.has(key) ? ATTRIBUTE_PREFIX + key : key;
    members += `,${JSON.stringify(name)}:${JSON.stringify(attributes[key])}`;
  }
  const text = JSON.stringify(ours);
  return members === "" ? text : `${text.slice(0, -1)}${members}}`;
}

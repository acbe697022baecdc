/** Tells which tool calls touch a credential file, and so which fields of a record hold that file's content. */
import { isObject } from "../core/json.ts";
import {
  type CredentialFormat,
  credentialSpans,
  formatOfCommand,
  formatOfPath,
  writtenSpans,
} from "./credential-files.ts";
import { looksChosen } from "./looks.ts";
import { skippingRepeats } from "./recent.ts";
import { type Finder, matchesOf, type Span, shifted } from "./span.ts";

type Role = "path" | "command" | "arguments" | "id" | "content" | "result" | "label";

/** What agents, and the model APIs behind them, call the parts of a tool call. */
const FIELDS: Readonly<Record<Role, string>> = {
  path: "file_path filePath path file filename",
  command: "command cmd code patch",
  arguments: "input tool_input arguments args",
  id: "id tool_use_id call_id tool_call_id toolCallId toolId",
  content:
    "text old_string new_string oldString newString oldText newText edits originalFile structuredPatch diff details",
  result: "content output result tool_response error stdout stderr partialResult",
  label: "type status role name mode filenames",
};

const ROLES = new Map(
  Object.entries(FIELDS).flatMap(([role, names]) => names.split(" ").map((name) => [name, role as Role])),
);

const MAX_REMEMBERED = 1024;

const formatOfText = skippingRepeats((text) => {
  // Arguments come as JSON text from some models.
  const path = /^\{.{0,64}?"(?:file_)?path": ?"([^"]{1,512})"/.exec(text)?.[1];
  return path === undefined ? formatOfCommand(text) : formatOfPath(path);
});

function formatOfArguments(value: unknown, depth = 0): CredentialFormat | undefined {
  if (typeof value === "string") return formatOfText(value);
  if (Array.isArray(value))
    return value.every((word) => typeof word === "string") ? formatOfCommand(value.join(" ")) : undefined;
  if (!isObject(value) || depth > 2) return undefined;
  for (const key in value) {
    const role = ROLES.get(key);
    if (role !== "path" && role !== "command" && role !== "arguments") continue;
    const field = value[key];
    const format =
      role === "path" && typeof field === "string"
        ? formatOfPath(field)
        : formatOfArguments(field, depth + 1);
    if (format) return format;
  }
  return undefined;
}

/** A result often comes without its call's arguments, so the calls that touch a credential file are remembered. */
export class CredentialCalls {
  readonly #formats = new Map<string, CredentialFormat>();
  readonly #answered = new Set<string>();

  /** The format of the credential file that a call, or its result, is about. */
  formatOf(record: object): CredentialFormat | undefined {
    const own = formatOfArguments(record);
    if (!own && this.#formats.size === 0) return undefined;
    const fields = Object.entries(record).filter(([, value]) => value !== undefined);
    const has = (role: Role): boolean => fields.some(([key]) => ROLES.get(key) === role);
    let format = own;
    for (const [key, id] of fields) {
      if (typeof id !== "string" || ROLES.get(key) !== "id") continue;
      if (own) this.#remember(id, own);
      // Some providers use an id again once its call is over.
      else if (has("arguments") && this.#answered.has(id)) this.#forget(id);
      else if (!has("arguments")) format ??= this.#formats.get(id);
      if (has("result") && this.#formats.has(id)) this.#answered.add(id);
    }
    return format;
  }

  #remember(id: string, format: CredentialFormat): void {
    this.#forget(id);
    const [oldest] = this.#formats.keys();
    if (oldest !== undefined && this.#formats.size === MAX_REMEMBERED) this.#forget(oldest);
    this.#formats.set(id, format);
  }

  #forget(id: string): void {
    this.#formats.delete(id);
    this.#answered.delete(id);
  }
}

/** What else to look for in one field, given its record's credential file and what is looked for in the record. */
export function finderFor(
  key: string,
  format: CredentialFormat | undefined,
  outer?: Finder,
): Finder | undefined {
  if (!format && !outer) return undefined;
  const role = ROLES.get(key);
  if (role === "path" || role === "id" || role === "label") return key === "file" ? outer : undefined;
  if (!format) return outer;
  if (role === "command" || role === "arguments") return (text) => writtenSpans(text, format);
  if (format === "bare" && role) return (text) => [...credentialSpans(text, format), ...jsonSpans(text)];
  return role ? (text) => credentialSpans(text, format) : undefined;
}

const JSON_LINE = /^\[?\{".*[}\]]\r?$/gm;
const MEMBER = /"([^"\\]{0,64})": ?"((?:[^"\\]|\\.){1,65536})"/g;

/** A line of JSON may be a tool's report around the file's content, or the content itself. */
function jsonSpans(text: string): Span[] {
  return matchesOf(JSON_LINE, text).flatMap((line) =>
    matchesOf(MEMBER, line[0]).flatMap(({ 0: member, 1: key = "", 2: value = "", index }) => {
      const role = ROLES.get(key);
      if (role !== "result" && role !== "content" && (role || !looksChosen(value))) return [];
      // Line breaks of the same length as their escapes keep every position.
      const lines = value.replace(/\\./g, (escaped) => (escaped === "\\n" ? "\r\n" : escaped));
      return shifted(credentialSpans(lines, "bare"), line.index + index + member.length - value.length - 1);
    }),
  );
}

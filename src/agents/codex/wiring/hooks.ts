/** Codex's hooks and their trust entries, as data. Codex skips an untrusted hook without a word. */
import { hash } from "node:crypto";
import { isObject, parseJson } from "../../../core/json.ts";
import { listAt, valueAt } from "../../../wiring/files/edits.ts";
import type { CommandHandler } from "../../../wiring/hook-command.ts";
import { HOOK_SCRIPT } from "../../../wiring/link.ts";

export const EVENTS = [
  ...["SessionStart", "UserPromptSubmit", "PreModelRequest", "PostModelRequest", "PreToolUse"],
  ...["PermissionRequest", "PostToolUse", "PreCompact", "PostCompact", "SubagentStart", "SubagentStop"],
  ...["Stop", "Interrupt", "SessionEnd"],
];

export const FOLDER = "turnscope";

/** Where a handler stands in its file. Trust is kept by position, so it is lost when the handler moves. */
export interface Position {
  readonly event: string;
  readonly group: number;
  readonly index: number;
}

export interface Handler extends Position {
  readonly value: unknown;
}

const snakeCase = (event: string): string => event.replace(/\B[A-Z]/g, "_$&").toLowerCase();

export function trustKey(file: string, { event, group, index }: Position): string {
  return `${file}:${snakeCase(event)}:${group}:${index}`;
}

export function trustedHash(event: string, { command, timeout, type }: CommandHandler): string {
  // The keys are in sorted order, as Codex hashes them.
  const identity = { event_name: snakeCase(event), hooks: [{ async: false, command, timeout, type }] };
  return `sha256:${hash("sha256", JSON.stringify(identity))}`;
}

export function handlersIn(settings: unknown): Handler[] {
  return EVENTS.flatMap((event) =>
    listAt(settings, ["hooks", event]).flatMap((entry, group) =>
      listAt(entry, ["hooks"]).map((value, index) => ({ event, group, index, value })),
    ),
  );
}

/** What in the text of a `hooks.json` makes Codex ignore the whole file. */
export function flawOf(text = ""): string | undefined {
  if (text.trim() === "") return undefined;
  const data = parseJson(text);
  if (!isObject(data)) return "a comment, a trailing comma or a byte order mark";
  const key = Object.keys(data).find((name) => name !== "hooks" && name !== "description");
  if (key !== undefined) return `the key ${key}`;
  for (const { value } of handlersIn(data)) {
    const type = valueAt(value, ["type"]);
    if (type === "http") return "a hook of type http";
    if (type === "command" && valueAt(value, ["command"]) === undefined) return "a hook with no command";
  }
  return undefined;
}

/** Also true of a handler that was written when the home had another path. */
export function isOurs({ value }: Handler): boolean {
  const command = valueAt(value, ["command"]);
  return typeof command === "string" && OUR_COMMAND.test(command);
}

const OUR_COMMAND = new RegExp(
  `^/bin/(?:sh -c '[^']*'|sh|bash -p) (?:[^\\s']*|'.*)/${FOLDER}/${HOOK_SCRIPT}'? \\w+(?: '\\{.*\\}')?$`,
  "s",
);

export type HandlerFor = (event: string) => CommandHandler;

/** Our handler for each event, in a group after all others, so that none of the user's hooks moves. */
export function additions(
  settings: unknown,
  handlerFor: HandlerFor,
): { position: Position; handler: CommandHandler; trust: { trusted_hash: string } }[] {
  return EVENTS.map((event) => {
    const handler = handlerFor(event);
    const position = { event, group: listAt(settings, ["hooks", event]).length, index: 0 };
    return { position, handler, trust: { trusted_hash: trustedHash(event, handler) } };
  });
}

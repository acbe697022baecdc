/** Says what an input seems to be, when it is something that cannot be replayed. */
import { isObject } from "../core/json.ts";
import type { Fields } from "./printed/run.ts";

/** Several agents have copied Claude Code's hooks, and differ from it only in where they keep their files. */
const OTHER_HOMES =
  /[\\/]\.(gemini|qwen|copilot|cursor|factory|kiro|codebuddy|qoder|augment)[\\/](?!.*\.claude[\\/])/;

/** The name of an agent that we have no rules for, if this payload shows one. */
export function otherAgentOf(payload: Fields): string | undefined {
  if ("cursor_version" in payload) return "cursor";
  if ("initial_prompt" in payload) return "copilot";
  return OTHER_HOMES.exec(String(payload.transcript_path ?? payload.transcriptPath))?.[1];
}

const hasAny = (record: Fields, ...keys: string[]): boolean => keys.some((key) => key in record);
const ofAgent = (name: string): string => `a log of ${name}, an agent that Turnscope has no rules for`;
const IMPORT = "`turnscope import` reads the sessions themselves";

const KINDS: readonly [description: string, fits: (record: Fields) => boolean][] = [
  ["ATOF, which is a finished trace; `turnscope check` validates it", (record) => "atof_version" in record],
  [
    "OTLP JSON, which is finished telemetry; send it to a collector",
    (record) => hasAny(record, "resourceSpans", "resourceLogs", "resourceMetrics", "resource_spans"),
  ],
  [
    "an ATIF trajectory, which is a finished trace",
    ({ schema_version }) => /^ATIF/.test(`${schema_version}`),
  ],
  [
    "a settings file; replay takes the log that its hooks write",
    (record) =>
      !hasAny(record, "session_id", "sessionId", "type") &&
      ([record.hooks, record.permissions, record.mcpServers].some(isObject) || "defaultProvider" in record),
  ],
  [
    `a history.jsonl, which holds only typed prompts; ${IMPORT}`,
    (record) =>
      ("display" in record && hasAny(record, "pastedContents", "project")) ||
      Object.keys(record).sort().join() === "session_id,text,ts",
  ],
  [
    ofAgent("Qwen Code"),
    (record) =>
      "qwen_code_version" in record ||
      ("parentUuid" in record &&
        ("systemPayload" in record || (isObject(record.message) && "parts" in record.message))),
  ],
  [
    ofAgent("Gemini CLI"),
    (record) => "projectHash" in record || (record.type === "init" && "session_id" in record),
  ],
  [
    ofAgent("Copilot CLI"),
    ({ type, data }) => type === "session.start" && isObject(data) && "producer" in data,
  ],
  [
    ofAgent("OpenCode"),
    (record) => "sessionID" in record || (isObject(record.info) && "projectID" in record.info),
  ],
];

/** Judged by one of the first records. */
export function otherKindOf(record: Fields): string | undefined {
  return KINDS.find(([, fits]) => fits(record))?.[0];
}

/** For an input in which no record was of any use. `head` is its first bytes. */
export function uselessKindOf(head: Buffer, hasObjects: boolean): string {
  if (hasObjects) return "JSON of another kind, with no hook, printed event or session row";
  if (head.toString("latin1", 0, 13) === "SQLite format") return "an SQLite database";
  if (head.toString("hex", 0, 4) === "28b52ffd") return "compressed with zstd; unpack it with `zstd -dc`";
  if (head.includes(0)) return "a binary file";
  const text = head.toString().trim();
  if (/^(?:\[\s*\])?$/.test(text)) return "empty";
  if (/^\[?\s*\{/.test(text)) return "JSON that is damaged";
  return "plain text; agents print JSON with `--output-format stream-json`, `--json` or `--mode json`";
}

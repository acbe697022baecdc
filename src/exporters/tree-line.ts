/** What a scope's line says. */
import type { EndMetadata, Micros, Outcome, Role, ScopeEnd, ScopeStart } from "../core/events.ts";
import { atLeast, costOf, counted, termsOf, timesOf } from "./figures.ts";
import { failureOf, hintOf, shortId, subjectOf } from "./gist.ts";
import { money, rounded } from "./rounding.ts";
import { inferredOf } from "./scope-tree.ts";
import { excerpt, printable } from "./terminal-text.ts";
import type { TreeNotes } from "./tree-notes.ts";
import type { TreeStyle } from "./tree-style.ts";

/** Every text is printable. */
export type Line = {
  role: Role;
  title: string;
  /** What follows the title in quotes. */
  hint?: string;
  /** A session's date and project. */
  place?: string;
  outcome?: Outcome;
  status?: string;
  remarks?: string;
  inferred?: string;
  error?: string;
  tools?: string;
  input?: string;
  output?: string;
  cost?: string;
  time?: string;
};

export interface LineContext {
  readonly style: TreeStyle;
  readonly notes: TreeNotes;
  shorten(text: string): string;
}

/** What was counted inside a scope. */
export interface Contents {
  tools: number;
  /** Model calls that lack only part of their output. */
  partialCalls: number;
}

const TEXT_LENGTH = 120;
const LACKS_END = /no end seen|no result/;
/** A log with no times is dated from 1970. */
const EARLIEST_DATE = Date.UTC(2000, 0) * 1000;
const STATUS: Record<Outcome, string | undefined> = {
  ok: undefined,
  error: "failed",
  blocked: "blocked",
  interrupted: "interrupted",
  unknown: "?",
};

export function lineOf(
  start: ScopeStart,
  end: ScopeEnd | undefined,
  inside: Contents,
  context: LineContext,
): Line {
  const { style, notes, shorten } = context;
  if (style.exact) return exactLine(start, end, inside, style);
  const { role } = start;
  const brief = (text: string | undefined): string | undefined =>
    text && printable(excerpt(shorten(text.trimStart().slice(0, TEXT_LENGTH * 16)), TEXT_LENGTH));
  const inferred = notes.exceptionsIn(role, inferredOf(start, end));
  const line: Line = {
    role,
    title: printable(titleOf(start, style)),
    hint: brief(withoutWrapping(start)),
    place: role === "session" ? printable(placeOf(start, style)) : undefined,
    inferred: inferred && printable(inferred),
    tools: inside.tools > 0 && role !== "turn" && role !== "tool" ? counted(inside.tools, "tool") : undefined,
  };
  if (!end) return { ...line, status: "running" };

  const { metadata } = end;
  const { outcome } = metadata;
  // A session has no outcome of its own, and a missing end says more than a question mark.
  if (outcome !== "unknown" || (role !== "session" && !LACKS_END.test(inferred ?? "")))
    line.status = STATUS[outcome];
  line.outcome = outcome;
  const times = style.durations === false ? undefined : timesOf(end.at - start.at, metadata);
  line.time = times?.ran;
  line.remarks = printable([...factsOf(metadata), ...(times?.waited ? [times.waited] : [])].join(", "));
  line.error = brief(failureOf(end));

  // The figures of a turn or a tool are on the lines just below it.
  if (role !== "turn" && role !== "tool") {
    [line.input, line.output] = tokensOf(metadata, inside, rounded);
    line.cost = costOf(metadata, money);
  }
  if (line.status === "?") notes.explain("?");
  if (line.output?.startsWith("≥") || line.cost?.startsWith("≥")) notes.explain("≥");
  return line;
}

function exactLine(start: ScopeStart, end: ScopeEnd | undefined, inside: Contents, style: TreeStyle): Line {
  const hint = hintOf(start);
  const inferred = inferredOf(start, end);
  const line = {
    role: start.role,
    title: printable(titleOf(start, style)),
    hint: hint && printable(hint),
    inferred: inferred && `inferred: ${printable(inferred)}`,
  };
  if (!end) return { ...line, status: "open" };
  const { metadata } = end;
  const { ran, waited } = timesOf(end.at - start.at, metadata);
  const facts = [...factsOf(metadata), tokensOf(metadata, inside, String).join(" / "), costOf(metadata)];
  return {
    ...line,
    outcome: metadata.outcome,
    status: metadata.outcome,
    time: style.durations === false ? undefined : [ran, waited].filter(Boolean).join(", "),
    remarks: printable(facts.filter(Boolean).join(", ")),
  };
}

function titleOf({ role, name, metadata }: ScopeStart, { width, exact }: TreeStyle): string {
  const { agent_kind, session_id, run_seq, turn_seq, attempt_index } = metadata;
  if (role === "session")
    return `session ${agent_kind} ${width && !exact ? shortId(session_id) : session_id}`;
  if (role === "run") return `run ${run_seq}`;
  // Another producer's own kinds of scope come as turns with no number.
  if (role === "turn" && turn_seq === undefined) return name;
  if (role === "turn")
    return attempt_index ? `turn ${turn_seq} (attempt ${attempt_index})` : `turn ${turn_seq}`;
  return name === role ? role : `${role} ${name}`;
}

export const folderOf = ({ role, data }: ScopeStart): string | undefined =>
  role === "session" && typeof data?.cwd === "string" ? data.cwd : undefined;

function placeOf(start: ScopeStart, { durations, dateOf = localMinute, project }: TreeStyle): string {
  const name = (project ?? folderOf(start))?.split(/[\\/]/).findLast(Boolean);
  return [
    durations !== false && start.at > EARLIEST_DATE && dateOf(start.at),
    name && excerpt(name, TEXT_LENGTH),
  ]
    .filter(Boolean)
    .join("  ");
}

function localMinute(at: Micros): string {
  const clock = new Date(at / 1000 - new Date(at / 1000).getTimezoneOffset() * 60_000);
  return clock.toISOString().slice(0, 16).replace("T", " ");
}

/** Gives a shell's script without the shell, and a patch's files without the patch. */
function withoutWrapping(start: ScopeStart): string | undefined {
  const text = subjectOf(start.role === "subagent" ? { ...start, role: "run" } : start);
  if (!text || start.role !== "tool") return text;
  const script = text.replace(/^(?:\/[\w/]+\/)?(?:ba|z)?sh -l?c /, "");
  if (!/^(?:apply_patch <<\S+\s+)?\*\*\* Begin Patch/.test(script)) return script;
  return script.match(/(?<=\*\*\* (?:Add|Update|Delete) File: ).+/g)?.join(", ") ?? script;
}

function factsOf(metadata: EndMetadata): string[] {
  const { attempts = 1, llm_retries, failed_tools, exit_code, http_status = 0, purpose } = metadata;
  return [
    purpose,
    ...termsOf(metadata),
    exit_code && `exit ${exit_code}`,
    http_status >= 400 && `HTTP ${http_status}`,
    attempts > 1 && `${attempts} attempts`,
    llm_retries && `${llm_retries} model ${llm_retries === 1 ? "retry" : "retries"}`,
    failed_tools && counted(failed_tools, "failed tool"),
  ].filter((fact): fact is string => Boolean(fact));
}

function tokensOf(
  metadata: EndMetadata,
  { partialCalls }: Contents,
  write: (count: number) => string,
): string[] {
  const usage = metadata.usage ?? metadata.total_usage;
  if (!usage) return [];
  const lacksCalls = (metadata.calls_without_usage ?? 0) > partialCalls;
  return [
    `${lacksCalls ? "≥" : ""}${write(usage.input_tokens)} in`,
    `${atLeast(metadata, "calls_without_usage")}${write(usage.output_tokens)} out`,
  ];
}

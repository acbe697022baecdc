import type { EndMetadata, Outcome, ScopeEnd, ScopeStart } from "../core/events.ts";
import { atLeast, costOf, termsOf, timesOf } from "./figures.ts";
import { inferredOf, type ScopeNode } from "./scope-tree.ts";
import { excerpt, printable } from "./terminal-text.ts";

export interface TreeStyle {
  /** Default false. */
  readonly colour?: boolean;
  /** Default true. */
  readonly durations?: boolean;
}

const HINT_LENGTH = 48;
/** The arguments that say most about a call, best first. Failing these, the first text will do. */
const HINT_KEYS = ["prompt", "command", "cmd", "pattern", "file_path", "path", "url", "query"];
/** Deeper scopes are drawn at this depth, or the output would grow with the square of the input. */
const MAX_INDENT = 64;

const [BOLD, DIM, RED, GREEN, YELLOW, MAGENTA] = [1, 2, 31, 32, 33, 35];
const OUTCOME_COLOURS: Record<Outcome, number> = {
  ok: GREEN,
  error: RED,
  blocked: MAGENTA,
  interrupted: YELLOW,
  unknown: DIM,
};

type Paint = (colour: number, text: string) => string;

function painterOf({ colour }: TreeStyle): Paint {
  return colour ? (code, text) => text && `\x1b[${code}m${text}\x1b[0m` : (_, text) => text;
}

/** Draws a scope and everything in it, one scope a line, each with its newline. */
export function renderTree(root: ScopeNode, style: TreeStyle = {}): string {
  const lines = drawTree(
    root,
    ({ start, end, children }) => [describeScope(start, end, style), children],
    style,
  );
  return [...lines].join("");
}

/** Puts the branches before each node's text. */
export function* drawTree<Node>(
  root: Node,
  read: (node: Node) => readonly [text: string, children: readonly Node[]],
  style: TreeStyle,
): Generator<string> {
  const paint = painterOf(style);
  const pending = [{ node: root, branch: "", indent: "" }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, branch, indent } = next;
    const [text, children] = read(node);
    yield `${paint(DIM, branch)}${text}\n`;
    const deeper = indent.length < MAX_INDENT * 3;
    for (const [fromEnd, child] of children.toReversed().entries()) {
      const [fork, stem] = fromEnd === 0 ? ["└─ ", "   "] : ["├─ ", "│  "];
      pending.push({ node: child, branch: indent + fork, indent: deeper ? indent + stem : indent });
    }
  }
}

/** A few words of a run's prompt or a tool's main argument. */
export function hintOf({ role, data }: ScopeStart, length = HINT_LENGTH): string | undefined {
  if (data === null || (role !== "run" && role !== "tool")) return undefined;
  const candidates = [...HINT_KEYS.map((key) => data[key]), ...Object.values(data)];
  for (const value of candidates) {
    const words = Array.isArray(value) && value.every((word) => typeof word === "string");
    const text = words ? value.join(" ") : value;
    if (typeof text === "string" && text.trim() !== "") return excerpt(text, length);
  }
  return undefined;
}

export function describeScope(start: ScopeStart, end: ScopeEnd | undefined, style: TreeStyle): string {
  const { durations = true } = style;
  const paint = painterOf(style);
  const hint = hintOf(start);
  const inferred = inferredOf(start, end);
  const outcome = end?.metadata.outcome;
  const times = end && timesOf(end.at - start.at, end.metadata);
  const parts = [
    paint(BOLD, printable(title(start))) + (hint ? ` "${printable(hint)}"` : ""),
    outcome ? paint(OUTCOME_COLOURS[outcome], outcome) : paint(DIM, "open"),
    durations && times && paint(DIM, [times.ran, times.waited].filter(Boolean).join(", ")),
    end && printable(facts(end.metadata).join(", ")),
    inferred && paint(YELLOW, `inferred: ${printable(inferred)}`),
  ];
  return parts.filter(Boolean).join("  ");
}

function title({ role, name, metadata }: ScopeStart): string {
  const { agent_kind, session_id, run_seq, turn_seq, attempt_index } = metadata;
  if (role === "session") return `session ${agent_kind} ${session_id}`;
  if (role === "run") return `run ${run_seq}`;
  // Another producer's own kinds of scope come as turns with no number.
  if (role === "turn" && turn_seq === undefined) return name;
  if (role === "turn")
    return attempt_index ? `turn ${turn_seq} (attempt ${attempt_index})` : `turn ${turn_seq}`;
  return `${role} ${name}`;
}

function facts(metadata: EndMetadata): string[] {
  const { attempts = 1, llm_retries, failed_tools, exit_code, http_status = 0, purpose } = metadata;
  const usage = metadata.usage ?? metadata.total_usage;
  return [
    purpose,
    ...termsOf(metadata),
    exit_code && `exit ${exit_code}`,
    http_status >= 400 && `HTTP ${http_status}`,
    attempts > 1 && `${attempts} attempts`,
    llm_retries && `${llm_retries} model ${llm_retries === 1 ? "retry" : "retries"}`,
    failed_tools && `${failed_tools} failed ${failed_tools === 1 ? "tool" : "tools"}`,
    usage &&
      `${atLeast(metadata, "calls_without_usage")}${usage.input_tokens} in / ${usage.output_tokens} out`,
    costOf(metadata),
  ].filter((fact): fact is string => Boolean(fact));
}

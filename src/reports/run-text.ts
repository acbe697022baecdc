/** The summary of a `run` for people, as lines for a terminal and as Markdown. */
import { atLeast, costOf, grouped } from "../exporters/figures.ts";
import { printable } from "../exporters/terminal-text.ts";
import type { NamedCall, RunFigures } from "./run-tally.ts";

/** Sets off text that came from a trace. */
type Quote = (text: string) => string;

const MAX_LISTED = 50;

export function runLines(figures: RunFigures): string[] {
  const lists = callLists(figures, (text) => text);
  return [
    ...totalLines(figures),
    ...lists.flatMap(({ title, items }) => [`${title}:`, ...items.map((item) => `  ${item}`)]),
  ];
}

/** `error` is why the run did not pass. There are no `figures` if the agent was not run to an end. */
export function runMarkdown(error: string | undefined, figures?: RunFigures): string {
  const blocks = [`## Turnscope: the run ${error ? "failed" : "passed"}`, ...(error ? [code(error)] : [])];
  if (figures) {
    const unpriced = figures.unpriced.map(({ model = "a model that was not recorded" }) => code(model));
    const notes = unpriced.length > 0 ? [`No known price: ${unpriced.join(", ")}`] : [];
    blocks.push(bullets([...totalLines(figures), ...notes]));
    for (const { title, items } of callLists(figures, code)) blocks.push(`### ${title}`, bullets(items));
  }
  // The first newline ends a last line that another writer of the file left open.
  return `\n${blocks.filter(Boolean).join("\n\n")}\n\n`;
}

const bullets = (items: readonly string[]): string => items.map((item) => `- ${item}`).join("\n");

/** Nothing in a code span is markup, a link or a mention, as long as its fence is longer than any inside it. */
function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length));
  const fence = "`".repeat(longest + 1);
  return `${fence} ${printable(text)} ${fence}`;
}

function totalLines(figures: RunFigures): string[] {
  const { usage, llm_calls, calls_without_usage } = figures;
  if (llm_calls + calls_without_usage === 0) return [];
  const count = (tokens = 0): string => atLeast(figures, "calls_without_usage") + grouped(tokens);
  const tokens =
    usage &&
    `${count(usage.input_tokens)} in (${count(usage.cache_read_tokens)} from the cache), ${count(usage.output_tokens)} out`;
  return [`Tokens: ${tokens ?? "unknown"}`, `Cost: ${costOf(figures) ?? "unknown"}`];
}

function callLists(figures: RunFigures, quote: Quote): { title: string; items: string[] }[] {
  const lists = [
    ["Failed", figures.failed_calls, figures.failed],
    ["Blocked", figures.blocked_calls, figures.blocked],
  ] as const;
  return lists
    .filter(([, count]) => count > 0)
    .map(([word, count, calls]) => ({
      title: `${word} calls (${grouped(count)})`,
      items: [
        ...calls.slice(0, MAX_LISTED).map((call) => describeCall(call, quote)),
        ...(count > MAX_LISTED ? [`and ${grouped(count - MAX_LISTED)} more`] : []),
      ],
    }));
}

function describeCall(call: NamedCall, quote: Quote): string {
  const { kind, name, input, rule, exit_code, http_status, error } = call;
  const cause = rule
    ? `rule ${quote(rule)}`
    : exit_code
      ? `exit ${exit_code}`
      : http_status && `HTTP ${http_status}`;
  const words = [kind === "llm" && "model", quote(name), input && quote(input), cause && `(${cause})`];
  return words.filter(Boolean).join(" ") + (error ? `: ${quote(error)}` : "");
}

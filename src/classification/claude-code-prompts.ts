/** Takes off the markup that Claude Code and its IDE extensions put around a prompt. */

const OPENING_TAG = /\s*<([a-z][\w-]*)(?:\s[^<>]*)?>/y;
/** Context for the model, which nobody typed. */
const CONTEXT =
  /^(?:ide_\w+|system-reminder|local-command-caveat|fork-boilerplate|[\w-]+-hook|command-message)$/;
/** What somebody said, in an envelope. */
const ENVELOPE = /^(?:(?:teammate|cross-session|agent)-message|channel|user-memory-input|scheduled-task)$/;
const REMINDER = "<system-reminder>";

function element(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>`);
  const end = start < 0 ? -1 : text.indexOf(`</${tag}>`, start);
  return end < 0 ? undefined : text.slice(start + tag.length + 2, end).trim();
}

/** The words that an element stands for, if it is Claude Code's. `rest` is the text after it. */
function wordsOf(tag: string, body: string, rest: string): string | undefined {
  if (tag === "bash-input") return `!${body}`;
  if (tag === "task-notification") return element(body, "summary") ?? "A background task has ended";
  if (tag === "command-name") return `${body.replace(/^\/?/, "/")} ${element(rest, "command-args") ?? ""}`;
  return ENVELOPE.test(tag) ? body : undefined;
}

/** What the user typed, or what a notice says. It is empty if there is only context. Other markup is the user's own. */
export function typedText(prompt: string): string {
  let from = 0;
  for (;;) {
    OPENING_TAG.lastIndex = from;
    const tag = OPENING_TAG.exec(prompt)?.[1];
    const close = tag === undefined ? -1 : prompt.indexOf(`</${tag}>`, OPENING_TAG.lastIndex);
    if (tag === undefined || close < 0) break;
    const after = close + tag.length + 3;
    if (!CONTEXT.test(tag)) {
      const words = wordsOf(tag, prompt.slice(OPENING_TAG.lastIndex, close).trim(), prompt.slice(after));
      if (words === undefined) break;
      return words.trim();
    }
    from = after;
  }
  const rest = from === 0 ? prompt : prompt.slice(from).trim();
  const reminder = rest.trimEnd().endsWith("</system-reminder>") ? rest.indexOf(`\n${REMINDER}`) : -1;
  return reminder < 0 ? rest : rest.slice(0, reminder).trim();
}

export interface TaskEnd {
  readonly task: string;
  readonly status: string;
}

/** Claude Code tells the model of a background task's end in a prompt. */
export function taskEndsOf(prompt: string | undefined): TaskEnd[] | undefined {
  if (!prompt?.startsWith("<task-notification>")) return undefined;
  const ends =
    /<task-id>(\w+)<\/task-id>(?:\s*<[\w-]+>[^<]*<\/[\w-]+>){0,4}?\s*<status>(completed|failed|killed|stopped)</g;
  return [...prompt.matchAll(ends)].map(([, task = "", status = ""]) => ({ task, status }));
}

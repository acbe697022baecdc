/** Takes off the markup that Claude Code and its IDE extensions put around a prompt. */

const OPENING_TAG = /\s*<([a-z][\w-]*)(?:\s[^<>]*)?>/y;
/** Context for the model, which nobody typed. */
const CONTEXT =
  /^(?:ide_\w+|system-reminder|(?:system|browser)[_-]instruction|local-command-caveat|fork-boilerplate|[\w-]+-hook|command-(?:message|args))$/;
/** What somebody said, in an envelope. */
const ENVELOPE = /^(?:(?:teammate|cross-session|agent)-message|channel|user-memory-input|scheduled-task)$/;
const NOTICE = /^(?:task|bash|agent)-notification$/;
const LINE_TAG = /\n<([a-z][\w-]*)>/g;
const PASTE_TAG = /<\/?pasted_content(?:\s[^<>]*)?>/g;

function element(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>`);
  const end = start < 0 ? -1 : text.indexOf(`</${tag}>`, start);
  return end < 0 ? undefined : text.slice(start + tag.length + 2, end).trim();
}

/** The words that an element stands for, if it is Claude Code's. */
function wordsOf(tag: string, body: string, prompt: string): string | undefined {
  if (tag === "bash-input") return `!${body}`;
  if (NOTICE.test(tag)) return element(body, "summary") ?? "A background task has ended";
  if (tag === "command-name") return `${body.replace(/^\/?/, "/")} ${element(prompt, "command-args") ?? ""}`;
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
      const words = wordsOf(tag, prompt.slice(OPENING_TAG.lastIndex, close).trim(), prompt);
      if (words === undefined) break;
      return words.trim();
    }
    from = after;
  }
  const typed = beforeContext(prompt.slice(from)).replace(PASTE_TAG, "");
  return typed === prompt ? prompt : typed.trim();
}

/** Context may also follow what was typed, on lines of its own. */
function beforeContext(text: string): string {
  const lastTag = /<\/([\w-]+)>$/.exec(text.trimEnd())?.[1];
  if (!CONTEXT.test(lastTag ?? "")) return text;
  for (const { 1: tag = "", index } of text.matchAll(LINE_TAG)) {
    if (CONTEXT.test(tag)) return text.slice(0, index);
  }
  return text;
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

/** Codex's rollouts: a file for each thread, a subagent's included. */
import { basename } from "node:path";
import { codexUsage } from "../classification/codex.ts";
import { textOf } from "../classification/fields.ts";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";

import { parseTime } from "../core/time.ts";
import { CodexThread } from "./codex-thread.ts";
import { asText, type Emit, type Row, type RowReader, recorded, type TranscriptFormat } from "./format.ts";

/** Older forks copy their source's rows in one burst, with no mark of where the copy ends. */
const COPY_BURST = 1e6;

function parentThreadOf({ parent_thread_id, source }: Row): string | undefined {
  const spawn = isObject(source) && isObject(source.subagent) ? source.subagent.thread_spawn : undefined;
  return asText(parent_thread_id) ?? (isObject(spawn) ? asText(spawn.parent_thread_id) : undefined);
}

class CodexReader implements RowReader {
  readonly #emit: Emit;
  #thread: CodexThread;
  #meta: { id: string; at: Micros } | undefined;
  /** A subagent that forked its parent's history has the copy below this ordinal. */
  #firstOwnOrdinal = 0;
  #inCopy = false;
  #hasUsageRecords = false;
  #lastTotal: unknown;
  #at: Micros = 0;

  constructor(emit: Emit) {
    this.#emit = emit;
    this.#thread = new CodexThread(emit);
  }

  read({ type, timestamp, ordinal, payload, instructions }: Row): void {
    if (instructions !== undefined)
      throw new Error("the rollout is of a Codex so old that it records no times or usage");
    if (!isObject(payload)) return;
    this.#at = parseTime(timestamp) ?? this.#at;
    if (type === "session_meta") return this.#sessionMeta(payload);
    if (type === "turn_context") this.#thread.model = asText(payload.model) ?? this.#thread.model;
    if (typeof ordinal === "number" && ordinal < this.#firstOwnOrdinal) return;
    if (this.#inCopy && this.#isCopied(payload)) return;

    if (type === "compacted") this.#thread.explainCall("compaction");
    else if (type === "response_item") this.#responseItem(payload);
    else if (type === "event_msg") this.#event(payload);
    else if (type === "token_usage_record") {
      this.#hasUsageRecords = true;
      const responseId = asText(payload.response_id);
      const usage = codexUsage.safeParse(payload.usage).data;
      const id = responseId === undefined ? `${this.#meta?.id}/${ordinal ?? this.#at}` : undefined;
      this.#thread.usage({ id, responseId, usage, model: asText(payload.model) }, this.#at);
    }
  }

  pause(): void {}

  finish(): void {
    this.#thread.finish();
  }

  #sessionMeta(meta: Row): void {
    const id = asText(meta.id) ?? "";
    if (this.#meta) {
      if (id !== this.#meta.id && this.#firstOwnOrdinal === 0) this.#inCopy = true;
      return;
    }
    this.#meta = { id, at: this.#at };
    if (typeof meta.subagent_history_start_ordinal === "number")
      this.#firstOwnOrdinal = meta.subagent_history_start_ordinal;
    if (parentThreadOf(meta) !== undefined) {
      const place = { subagentId: id, subagentType: asText(meta.agent_role) ?? "default" };
      this.#thread = new CodexThread(this.#emit, place);
      this.#emit(recorded(this.#at, place, { type: "subagent.start" }));
    }
    this.#thread.provider = asText(meta.model_provider);
  }

  #isCopied(payload: Row): boolean {
    const { id = "", at = 0 } = this.#meta ?? {};
    // Thread and turn ids are UUIDv7, which sort by time.
    const isOwnTurn =
      payload.type === "task_started" &&
      (asText(payload.turn_id)?.length ?? 0) === id.length &&
      `${payload.turn_id}` > id;
    this.#inCopy = !isOwnTurn && this.#at - at < COPY_BURST;
    if (this.#inCopy && isObject(payload.info))
      this.#lastTotal = JSON.stringify(payload.info.total_token_usage);
    return this.#inCopy;
  }

  #responseItem(item: Row): void {
    const [thread, at] = [this.#thread, this.#at];
    const type = asText(item.type) ?? "";
    const id = asText(item.call_id) ?? asText(item.id);
    if (type === "message") {
      const text = textOf(item.content);
      if (item.role === "assistant") thread.assistantMessage(text);
      else if (text?.startsWith("<hook_prompt")) thread.blockedStop(at);
    } else if (type.endsWith("_output") && id !== undefined) {
      thread.toolOutput(id, item.output, at);
    } else if (type.endsWith("_call")) {
      const callId = id ?? `${type}-${at}`;
      thread.toolCall(callId, asText(item.name) ?? type.slice(0, -"_call".length), item, at);
      // The provider runs a hosted tool, so no output follows it.
      if (item.call_id === undefined)
        thread.toolOutput(callId, item.status === "failed" ? "failed" : undefined, at);
    }
  }

  #event(event: Row): void {
    const [thread, at] = [this.#thread, this.#at];
    switch (event.type) {
      case "task_started":
        return thread.startTurn(asText(event.turn_id), at);
      case "error":
        return thread.noteError(asText(event.message));
      case "task_complete":
        if (event.error) thread.noteError(asText(isObject(event.error) ? event.error.message : event.error));
        return thread.completeTurn(asText(event.last_agent_message), at);
      case "turn_aborted":
        return thread.endTurn({ outcome: "interrupted" }, at);
      case "user_message":
        return thread.userMessage(asText(event.message), at);
      case "token_count":
        return this.#tokenCount(event.info);
      case "exec_command_end":
        return thread.execution(asText(event.call_id) ?? `${at}`, event, event, at);
      case "item_completed":
        return isObject(event.item) ? this.#item(event.item, event) : undefined;
    }
  }

  #item(item: Row, event: Row): void {
    const id = asText(item.id) ?? `${this.#at}`;
    if (item.type === "UserMessage") return this.#thread.userMessage(textOf(item.content), this.#at);
    if (item.type !== "SubAgentActivity") return this.#thread.execution(id, item, event, this.#at);
    const subagentId = asText(item.agent_thread_id);
    if (item.kind !== "started" || subagentId === undefined) return;
    const start = { type: "subagent.start", spawnedBy: id, background: true } as const;
    this.#emit(recorded(this.#at, { subagentId, subagentType: "default" }, start));
  }

  /** All that older rollouts have. It repeats after failures and interrupts, so it counts only when the total moves. */
  #tokenCount(info: unknown): void {
    if (this.#hasUsageRecords || !isObject(info)) return;
    const total = JSON.stringify(info.total_token_usage ?? info.last_token_usage);
    const usage = codexUsage.safeParse(info.last_token_usage).data;
    const moved = total !== this.#lastTotal;
    this.#lastTotal = total;
    if (!moved || !usage || usage.input_tokens + usage.output_tokens === 0) return;
    this.#thread.usage({ id: `${this.#meta?.id}/${this.#at}/${usage.input_tokens}`, usage }, this.#at);
  }
}

const idInName = (name: string): string | undefined =>
  /^rollout-.*?([0-9a-f]{8}-[0-9a-f-]{27})\.jsonl$/.exec(name)?.[1];

export const codexFormat: TranscriptFormat = {
  folders: ["sessions", "archived_sessions"],
  idInName,
  skipLine:
    /^\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(?:world_state"|response_item","payload":\{"type":"reasoning")/,

  identify(path, rows) {
    if (!basename(path).startsWith("rollout-") && !rows.some((row) => row.type === "session_meta"))
      return undefined;
    const meta = rows.find((row) => row.type === "session_meta")?.payload;
    const known = isObject(meta) ? meta : {};
    const parent = parentThreadOf(known);
    const sessionId = parent
      ? (asText(known.session_id) ?? parent)
      : (asText(known.id) ?? idInName(basename(path)));
    return sessionId === undefined
      ? undefined
      : { sessionId, isMain: !parent, cwd: asText(known.cwd), threadId: parent && asText(known.id) };
  },

  // A subagent's rollout is filed by its date, not with its parent's.
  subagentFile: (id, _, find) => find(id),

  reader: ({ emit }) => new CodexReader(emit),
};

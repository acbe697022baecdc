/** The rows of a rollout since September 2025: each has a time, a type and a payload. */

import { isInjected } from "../../../classification/codex/prompts.ts";
import { textOf } from "../../../classification/fields.ts";
import type { ReaderContext, Row, RowReader } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { parseTime } from "../../../core/time.ts";
import { fieldsOf } from "../../../models/fields.ts";
import { asText, recorded } from "../../../transcripts/format.ts";
import { CopiedHistory } from "./copies.ts";
import { TokenCounts } from "./counts.ts";
import { CodexThread } from "./thread.ts";

export function parentThreadOf({ parent_thread_id, source }: Row): string | undefined {
  const spawn = fieldsOf(fieldsOf(fieldsOf(source).subagent).thread_spawn);
  return asText(parent_thread_id) ?? asText(spawn.parent_thread_id);
}

export class RolloutReader implements RowReader {
  readonly #context: ReaderContext;
  #thread: CodexThread;
  #counts = new TokenCounts();
  #copies: CopiedHistory | undefined;
  /** A review has a rollout of its own, whose counts some versions repeat here. Older ones make its requests here. */
  #review: { title: string; isElsewhere: boolean } | undefined;
  #at: Micros = 0;

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#thread = new CodexThread(context.emit);
  }

  read({ type, timestamp, ordinal, payload }: Row): void {
    if (!isObject(payload)) return;
    this.#at = parseTime(timestamp) ?? this.#at;
    if (type === "session_meta" && !this.#copies) return this.#sessionMeta(payload);
    this.#settings(type, payload);
    const [thread, at] = [this.#thread, this.#at];
    if (this.#copies?.skips({ type, ordinal, payload, at, total: this.#counts.total })) {
      if (payload.type === "token_count") this.#counts.skip(payload.info);
      return;
    }
    const prompt = this.#copies?.takeOwnPrompt();
    if (prompt) this.#prompt(prompt.text, prompt.at);

    if (type === "response_item") thread.item(payload, at);
    else if (type === "event_msg") this.#event(payload);
    else if (type === "token_usage_record")
      thread.usage(this.#counts.ofRecord(payload, ordinal ?? at, thread.calls.hasUncountedReply), at);
    else if (type === "turn_context") {
      if (this.#review) this.#review.isElsewhere = false;
      thread.request(at);
    } else if (type === "compacted" && !thread.compacted() && !this.#counts.hasRecords) {
      thread.gap("compaction_not_counted", at);
    }
  }

  pause(): void {}

  finish(): void {
    this.#thread.finish();
  }

  #sessionMeta(meta: Row): void {
    const { emit } = this.#context;
    const parent = parentThreadOf(meta);
    if (parent !== undefined) {
      const place = { subagentId: asText(meta.id) ?? "", subagentType: asText(meta.agent_role) ?? "default" };
      this.#thread = new CodexThread(emit, place);
      emit(recorded(this.#at, place, { type: "subagent.start" }));
      if (meta.forked_from_id && !this.#context.hasSource(parent))
        this.#thread.gap("parent_transcript_missing", this.#at);
    }
    this.#counts = new TokenCounts(meta, this.#context.responseIds);
    this.#copies = new CopiedHistory(meta, parent, this.#at, this.#context);
    this.#thread.calls.provider = asText(meta.model_provider);
  }

  /** A fork keeps the settings that it copied. */
  #settings(type: unknown, payload: Row): void {
    const { calls } = this.#thread;
    for (const holder of [payload, payload.info, payload.usage]) {
      if (isObject(holder) && "service_tier" in holder) calls.serviceTier = asText(holder.service_tier);
    }
    if (type === "turn_context") {
      calls.model = asText(payload.model) ?? calls.model;
    } else if (payload.type === "thread_settings_applied" && isObject(payload.thread_settings)) {
      const { model, model_provider_id, service_tier } = payload.thread_settings;
      calls.model ??= asText(model);
      calls.provider = asText(model_provider_id) ?? calls.provider;
      calls.serviceTier = asText(service_tier);
    }
  }

  #event(event: Row): void {
    const [thread, at] = [this.#thread, this.#at];
    switch (event.type) {
      case "task_started":
        return thread.markTurn(asText(event.turn_id), at);
      case "error":
        return thread.noteError(asText(event.message));
      case "task_complete":
        if (event.error) thread.noteError(asText(isObject(event.error) ? event.error.message : event.error));
        return thread.completeTurn(asText(event.last_agent_message), at);
      case "turn_aborted":
        this.#review = undefined;
        return thread.endTurn({ outcome: "interrupted" }, at);
      case "user_message":
        return this.#prompt(asText(event.message), at);
      case "entered_review_mode":
        this.#review = { title: `/review ${asText(event.user_facing_hint) ?? ""}`.trim(), isElsewhere: true };
        return;
      case "exited_review_mode":
        // Codex itself writes the message that follows, from the review's findings.
        thread.calls.isMetered = true;
        this.#review = undefined;
        return;
      case "token_count":
        if (this.#review?.isElsewhere) return;
        return thread.usage(this.#counts.ofEvent(event.info, at, thread.calls.hasUncountedReply), at);
      case "exec_command_end":
      case "patch_apply_end":
      case "mcp_tool_call_end":
        return thread.execution(asText(event.call_id) ?? `${at}`, event, event, at);
      case "item_completed":
        return this.#item(fieldsOf(event.item), event);
    }
  }

  #prompt(text: string | undefined, at: Micros): void {
    if (isInjected(text)) this.#thread.setAside();
    else this.#thread.userMessage(this.#review?.title ?? text, at);
  }

  #item(item: Row, event: Row): void {
    const id = asText(item.id) ?? `${this.#at}`;
    if (item.type === "UserMessage") return this.#prompt(textOf(item.content), this.#at);
    if (item.type !== "SubAgentActivity") return this.#thread.execution(id, item, event, this.#at);
    const subagentId = asText(item.agent_thread_id);
    if (item.kind !== "started" || subagentId === undefined) return;
    const start = { type: "subagent.start", spawnedBy: id, background: true } as const;
    this.#context.emit(recorded(this.#at, { subagentId, subagentType: "default" }, start));
  }
}

/** pi's session files. They mark neither runs nor attempts, so those are inferred from the order of messages. */

import { basename } from "node:path";
import { outcomeOfExit, textOf } from "../../../classification/fields.ts";
import {
  callEndOf,
  outcomeOfToolResult,
  piMessage,
  piUsage,
  spendingOf,
  toolCallsOf,
  toolUsageOf,
} from "../../../classification/pi/messages.ts";
import { typedPrompt } from "../../../classification/pi/prompts.ts";
import type { ReaderContext, Row, RowReader } from "../../../core/agent/transcripts.ts";
import type { Micros, Outcome } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { asObject, type Ending, type Signal, wrap } from "../../../core/signals.ts";
import { parseTime } from "../../../core/time.ts";
import { fieldsOf } from "../../../models/fields.ts";
import { asText, CUT_OFF, promptMessages, recorded } from "../../../transcripts/format.ts";
import { PiChildren } from "./children.ts";

const UNMARKED = "not_marked_in_transcript";
/** The longest pause inside a run, which is that of a compaction. */
const NEXT_TURN_WITHIN = 300e6;

export class PiReader implements RowReader {
  readonly #context: ReaderContext;
  readonly #children: PiChildren;
  /** A fork begins with its source's entries, which keep their older times. */
  #fork: { at: Micros; source: string; hasSource?: boolean } | undefined;
  #at: Micros = 0;
  #lastAt: Micros = 0;
  #runKey: string | undefined;
  #prompt: string | undefined;
  #model: Pick<Row, "provider" | "model"> = { provider: undefined, model: undefined };
  #turn: (Ending & { since: Micros }) | undefined;
  /** How the run's latest reply left it. */
  #last: Outcome | "tools" | undefined;
  /** On SIGTERM, 0.84 writes a killed command as a success and nothing more, so only a further row proves one. */
  #doubted: Row | undefined;
  readonly #openTools = new Map<string, string | undefined>();

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#children = new PiChildren(context.path);
  }

  read(row: Row): void {
    const doubted = this.#doubted;
    this.#doubted = undefined;
    if (doubted) this.#toolResult(doubted);
    this.#at = parseTime(row.timestamp) ?? this.#at;
    const source = row.type === "session" ? asText(row.parentSession ?? row.branchedFrom) : undefined;
    if (source) this.#fork = { at: this.#at, source };
    if (row.modelId !== undefined) this.#model = { provider: row.provider, model: row.modelId };
    if (this.#isCopy(row)) return;
    if (isObject(row.message) && row.type === "message") this.#message(row, row.message);
    // An extension can start a run with a message of its own.
    else if (row.type === "custom_message" && this.#last !== undefined && this.#last !== "tools")
      this.#endRun();
    else if (row.usage !== undefined) this.#sideCall(row);
    // Older versions keep no usage for a summary. One that an extension wrote may have cost nothing.
    else if (typeof row.summary === "string" && !row.fromHook)
      this.#tellApart({ type: "gap", reason: "compaction_not_recorded" });
  }

  pause(): void {}

  finish(): void {
    this.#doubted = undefined;
    this.#endRun();
  }

  /** Without its source, a fork keeps the copied entries that no other session has counted. */
  #isCopy(row: Row): boolean {
    const fork = this.#fork;
    const isOlder = fork !== undefined && this.#at < fork.at;
    if (isOlder) fork.hasSource ??= this.#context.hasSource(fork.source);
    if (isOlder && fork.hasSource) return true;
    const message = fieldsOf(row.message);
    // Results follow their reply, and other entries make no scope, so they need no claim.
    if (message.role === "toolResult" || !(row.message ?? row.usage ?? row.summary)) return false;
    const { claim, path } = this.#context;
    const id = `pi/${row.id}/${message.role}/${message.timestamp ?? row.timestamp}`;
    // A fork claims it in its source's name too, in case that turns up later.
    const claimFor = (file: string): boolean => claim(`${id}/${basename(file)}`);
    if (!claim(id)) return isOlder || !claimFor(path);
    if (isOlder) claimFor(fork.source);
    return false;
  }

  #message(row: Row, message: Row): void {
    switch (message.role) {
      case "user":
        return this.#user(row, typedPrompt(textOf(message.content)));
      case "assistant":
        return this.#assistant(row, message);
      case "toolResult":
        if (message.toolName !== "bash" || message.isError || message.durationMs !== undefined)
          return this.#toolResult(message);
        this.#doubted = message;
        return;
      case "bashExecution":
        return this.#userBash(message);
    }
  }

  #user(row: Row, prompt: string | undefined): void {
    this.#prompt = prompt;
    // A message that follows a tool's result steers the run that is under way.
    const isSteering =
      this.#runKey !== undefined &&
      this.#at - this.#lastAt < NEXT_TURN_WITHIN &&
      (this.#last === undefined || (this.#last === "tools" && !this.#turn));
    if (isSteering) return;
    this.#endRun();
    this.#startRun(row, this.#at, prompt);
  }

  #startRun(row: Row, at: Micros, prompt?: string): void {
    this.#runKey = asText(row.id) ?? `at-${at}`;
    this.#last = undefined;
    this.#lastAt = at;
    this.#children.noteWork(at, true);
    const inferred = prompt === undefined ? UNMARKED : undefined;
    this.#tell(undefined, { type: "run.start", prompt, inferred }, { type: "attempt.start" });
  }

  #assistant(row: Row, raw: Row): void {
    const message = piMessage.parse(raw);
    const since = Math.min(Math.max(parseTime(raw.timestamp) ?? this.#at, this.#lastAt), this.#at);
    this.#endTurn();
    if (this.#runKey === undefined) this.#startRun(row, since);
    this.#lastAt = this.#at;
    this.#model = message;
    if (this.#last === "error") this.#tell(since, { type: "attempt.start" });
    const end = callEndOf(message);
    // Several calls may share a response id, but never an entry.
    end.id = asText(row.id);
    end.input = promptMessages(this.#prompt);
    this.#prompt = undefined;
    this.#tell(since, { type: "turn.start" }, end);

    // pi runs no tool from a reply that failed.
    for (const call of end.outcome === "ok" ? toolCallsOf(message.content) : []) {
      const [id, name] = [asText(call.id), asText(call.name)];
      if (id === undefined) continue;
      this.#openTools.set(id, name);
      this.#tell(since, { type: "tool.start", id, name, input: asObject(call.arguments, "input") });
    }
    const output = wrap("answer", textOf(message.content));
    this.#turn = { since, outcome: end.outcome, error: end.error, output };
    this.#last = this.#openTools.size > 0 ? "tools" : (end.outcome ?? "unknown");
    if (this.#openTools.size === 0) this.#endTurn();
  }

  #toolResult(message: Row): void {
    const id = asText(message.toolCallId);
    if (id === undefined || !this.#openTools.has(id)) return;
    const name = this.#openTools.get(id);
    const text = textOf(message.content);
    const outcome = outcomeOfToolResult(message.isError === true, text);
    this.#openTools.delete(id);
    this.#lastAt = this.#at;
    const error = outcome === "ok" ? undefined : text;
    this.#children.noteWork(this.#at, false);
    const { usage, ...terms } = spendingOf(message.usage ? piUsage.safeParse(message.usage).data : undefined);
    const sums = usage ? toolUsageOf(id, this.#children.uncounted({ usage, ...terms }, this.#at)) : [];
    const output = wrap("result", text);
    this.#tell(undefined, { type: "tool.end", id, name, outcome, error, output }, ...sums);
    if (this.#openTools.size === 0) this.#endTurn();
  }

  #userBash({ command, output, exitCode, cancelled }: Row): void {
    const code = typeof exitCode === "number" ? exitCode : undefined;
    this.#tellApart({
      type: "tool.end",
      name: "user_bash",
      byUser: true,
      input: wrap("command", command),
      output: wrap("result", output),
      exitCode: code,
      outcome: cancelled === true ? "interrupted" : outcomeOfExit(code),
    });
  }

  /** Compactions, branch summaries and cache refreshes. */
  #sideCall(row: Row): void {
    const kind = asText(row.kind) ?? asText(row.type) ?? "side_call";
    // After an error, only a compaction made at once is part of the run's recovery.
    const recovers =
      this.#last === "error" && kind === "compaction" && this.#at - this.#lastAt < NEXT_TURN_WITHIN;
    if (this.#last !== undefined && this.#last !== "tools" && !recovers) this.#endRun();
    this.#tellApart({
      type: "llm.end",
      id: asText(row.id),
      purpose: kind === "cache_warm" ? "cache_warming" : kind,
      outsideTurn: true,
      model: asText(row.model ?? this.#model.model),
      provider: asText(row.provider ?? this.#model.provider),
      outcome: "ok",
      output: wrap("content", row.summary),
      ...spendingOf(piUsage.safeParse(row.usage).data),
    });
  }

  #endTurn(): void {
    if (!this.#turn) return;
    const { since, ...ending } = this.#turn;
    const cutOff = { outcome: "interrupted", inferred: CUT_OFF } as const;
    for (const [id, name] of this.#openTools)
      this.#tell(undefined, { type: "tool.end", id, name, ...cutOff });
    this.#tell(since, { type: "turn.end", ...(this.#openTools.size > 0 ? cutOff : ending) });
    this.#openTools.clear();
    this.#turn = undefined;
  }

  #endRun(): void {
    this.#endTurn();
    // A run that stops after a tool's result never got its last reply.
    const outcome = this.#last === "tools" ? "unknown" : undefined;
    if (this.#runKey !== undefined) this.#tell(undefined, { type: "run.end", outcome, inferred: UNMARKED });
    this.#runKey = undefined;
    this.#last = undefined;
  }

  /** For what belongs to no run. */
  #tellApart(signal: Signal): void {
    this.#context.emit(recorded(this.#at, {}, signal));
  }

  #tell(since: Micros | undefined, ...signals: Signal[]): void {
    this.#context.emit(recorded(this.#lastAt, { runKey: this.#runKey, since }, ...signals));
  }
}

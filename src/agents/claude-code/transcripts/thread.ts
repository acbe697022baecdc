import { outcomeOfUnrun, spawnedOf, spawnsOf, taskOf } from "../../../classification/claude-code/table.ts";
import { textOf } from "../../../classification/fields.ts";
import type { Emit, ReaderContext, Row } from "../../../core/agent/transcripts.ts";
import type { Json, Micros, Outcome } from "../../../core/events.ts";
import {
  asObject,
  type Ending,
  type Signal,
  type SubagentStart,
  type ToolEnd,
  wrap,
} from "../../../core/signals.ts";
import { listOf } from "../../../models/fields.ts";
import { asText, CUT_OFF, type Place, recorded } from "../../../transcripts/format.ts";
import { CallLog, type TellCall } from "./call-log.ts";
import type { Failure, RecordedReply, Request } from "./calls.ts";

export interface Prompt {
  readonly at: Micros;
  readonly key: string;
  /** What was typed. */
  readonly text: string;
  /** What the model was sent, markup and all. */
  readonly sent: string;
  /** A command or a notice, which is a run only if the model answers it. */
  readonly tentative: boolean;
}

export interface Subagent {
  readonly id: string;
  readonly type?: string;
  readonly start: SubagentStart;
}

/** Far more than are sent while one row waits to be written. */
const MAX_HELD_REQUESTS = 32;
const UNRECORDED = "end_not_recorded";

function outcomeOfResult(row: Row, text: string | undefined): Outcome {
  if (row.toolCallEnded === "stopped_during_run" || text?.startsWith("[Request interrupted"))
    return "interrupted";
  return row.toolDenialKind ? "blocked" : (outcomeOfUnrun(text) ?? "error");
}

/** The main conversation or one subagent's: its prompts, model calls and tools, in the order written. */
export class ClaudeThread {
  /** Set if it is one of Claude Code's own errands, such as a warm-up. Only its model calls are told. */
  purpose: string | undefined;
  readonly #emit: Emit;
  readonly #place: { -readonly [Key in keyof Place]: Place[Key] };
  readonly #calls: CallLog;
  /** Set for a subagent until its start is told. */
  #start: SubagentStart | undefined;
  /** It becomes a run only once it is clear that it was neither a local command nor part of a copied history. */
  #prompt: Prompt | undefined;
  #state: "idle" | "working" | "stopped" = "idle";
  /** Requests that rows of an earlier time may still follow. */
  readonly #held: Request[] = [];
  #lastReply: RecordedReply | undefined;
  #lastAt: Micros = 0;
  /** The latest row that may have caused a request, though it did no work. */
  #nudgedAt: Micros = 0;
  readonly #openTools = new Map<string, string | undefined>();

  constructor({ emit, responseIds }: ReaderContext, subagent?: Subagent) {
    this.#emit = emit;
    this.#place = { subagentId: subagent?.id, subagentType: subagent?.type };
    this.#start = subagent?.start;
    this.#calls = new CallLog(this.#tellCall, subagent === undefined, responseIds);
  }

  get #isSubagent(): boolean {
    return this.#place.subagentId !== undefined;
  }

  /** Its latest row is an answer. */
  get hasAnswered(): boolean {
    return this.#lastReply?.at === this.#lastAt && this.#lastReply.isAnswer && this.#openTools.size === 0;
  }

  prompt(prompt: Prompt, afterCopy: boolean): void {
    if (prompt.key === this.#place.runKey && this.#state === "working") return this.nudge(prompt.at);
    if (!afterCopy) this.#openUnanswered();
    this.end();
    this.#prompt = prompt;
    this.#lastAt = prompt.at;
    if (this.#isSubagent && !prompt.tentative) this.#work(prompt.at);
  }

  /** Words that the user did not type. Only a sender or a prompt id of their own lets them follow an open run. */
  notice(prompt: Prompt, { sender, ownId }: { sender: boolean; ownId: boolean }): void {
    const waiting = this.#prompt;
    const isApart = sender || ownId;
    const isFree = waiting
      ? waiting.tentative && isApart && waiting.key !== prompt.key
      : this.#state === "idle" || (isApart && this.hasAnswered) || (sender && ownId);
    if (isFree) this.prompt(prompt, false);
    else this.nudge(prompt.at);
  }

  nudge(at: Micros): void {
    this.#nudgedAt = at;
  }

  forgetPrompt(): void {
    this.#prompt = undefined;
  }

  /** The terminal (2.1.358) can write a request before the rows that led to it, so it is held until `catchUp`. */
  request(request: Request, afterCopy: boolean): void {
    // What is sure to open does so now, ahead of the hooks that the reply will fire.
    if (!afterCopy) this.#openUnanswered();
    if (this.#state === "stopped") this.#work(request.at);
    if (this.#held.push(request) > MAX_HELD_REQUESTS) this.#send(this.#held.shift() as Request);
  }

  /** Takes up the requests that were sent by `at`, or up to the one that a reply names. False if there are none. */
  catchUp(at: Micros, answeredId?: string): boolean {
    const last = this.#held.findLastIndex(
      (request) => request.at <= at || (answeredId !== undefined && request.id === answeredId),
    );
    if (last < 0) return false;
    for (const request of this.#held.splice(0, last + 1)) this.#send(request);
    return true;
  }

  #send(request: Request): void {
    this.#calls.close(request.at, { outcome: "error" });
    this.#work(request.at);
    this.#calls.send(request);
  }

  reply(row: Row, message: Row, at: Micros): void {
    let { reply } = this.#calls;
    if (!reply?.isContinuedBy(row, message)) {
      this.#calls.tellReply(false);
      this.#work(at);
      reply = this.#calls.begin({ row, message, at }, this.#sentAt(at));
    }
    this.#lastReply = reply;
    this.#lastAt = at;
    reply.add(row, message, at);
    for (const block of listOf(message.content)) {
      const [id, name] = [asText(block.id), asText(block.name)];
      if (block.type !== "tool_use" || id === undefined || this.#openTools.has(id)) continue;
      const input = asObject(block.input, "input");
      this.#openTools.set(id, name);
      reply.toolCalls.push({ id, name: name ?? null, arguments: input ?? {} });
      this.#tell(at, { type: "tool.start", id, name, input, spawns: spawnsOf(name, input) });
    }
  }

  /** When a request that has no row is supposed to have been sent. */
  #sentAt(answeredAt: Micros): Micros {
    return Math.max(this.#lastAt, this.#nudgedAt < answeredAt ? this.#nudgedAt : 0) || answeredAt;
  }

  /** `before` hears of the end first, so that it can end what the call started. */
  toolResult(result: { row: Row; block: Row; at: Micros }, before: (end: ToolEnd) => void): void {
    const { row, block, at } = result;
    const id = asText(block.tool_use_id);
    if (id === undefined || !this.#openTools.has(id)) return;
    const name = this.#openTools.get(id);
    this.#openTools.delete(id);
    this.#lastAt = at;
    if (this.#lastReply) this.#lastReply.hasResult = true;
    const text = textOf(block.content);
    const ending: Ending = block.is_error
      ? { outcome: outcomeOfResult(row, text), error: text }
      : { outcome: "ok", output: wrap("result", text ?? (block.content as Json)) };
    const [spawned, task] = [spawnedOf(name, row.toolUseResult), taskOf(row.toolUseResult)];
    const end: ToolEnd = { type: "tool.end", id, name, spawned, task, ...ending };
    before(end);
    this.#tell(at, end);
  }

  /** The provider refused or failed a request. If it is `fatal`, Claude Code has given up. */
  fail(failure: Failure, at: Micros, fatal: boolean): void {
    this.#calls.tellReply(false);
    this.#work(at);
    this.#calls.fail(failure, at, this.#sentAt(at));
    this.#lastAt = at;
    if (fatal) this.end({ outcome: "error", error: failure.error }, at);
  }

  /** The user or a hook stopped the prompt, perhaps before the model had seen it. */
  cutShort(ending: Ending, at: Micros): void {
    this.#openUnanswered();
    this.#calls.close(at, { outcome: "interrupted" });
    this.end(ending, at);
  }

  /** A hook refused the prompt that waits, or stopped the work. A refused prompt may have no row. */
  refuse(error: string, at: Micros): void {
    if (this.#prompt || !this.hasAnswered) this.cutShort({ outcome: "blocked", error }, at);
  }

  /** Calls were made that no file records. A file that begins with the sign of them has copied it. */
  missCalls(reason: string, at: Micros): void {
    if (this.#place.runKey !== undefined) this.#tell(at, { type: "gap", reason });
  }

  /** A stop hook has sent the agent back to work. */
  blockStop(): void {
    if (!this.#isSubagent) this.#endTurn({ outcome: "ok" });
  }

  /** The stop hooks have all run. A blocked stop has ended its turn before this. */
  stopHooksRan(): void {
    if (this.#state === "working" && !this.#isSubagent) this.end({ outcome: "ok" });
  }

  /** No row of the reply in progress can follow, though a resume may yet run its tools. */
  processEnded(): void {
    this.#calls.tellReply(false);
  }

  pause(): void {
    const { reply } = this.#calls;
    this.#calls.tellReply(true);
    if (this.#isSubagent && reply?.isFinal && this.#held.length === 0) {
      this.#tell(reply.at, { type: "subagent.end", outcome: "ok", output: wrap("answer", reply.text) });
    }
  }

  finish(): void {
    // The pause at the file's end has told it. A long session has forgotten its id since, and would count it again.
    if (this.#isSubagent) this.#calls.reply = undefined;
    this.#openUnanswered();
    this.end();
  }

  /** Ends the run, or the subagent's stint. */
  end(given?: Ending, at = this.#lastAt): void {
    const ending = this.#endTurn(given, at);
    if (this.#state === "stopped" && !this.#isSubagent) this.#tell(at, { type: "run.end", ...ending });
    this.#state = "idle";
  }

  #openUnanswered(): void {
    if (this.#prompt && !this.#prompt.tentative) this.#work(this.#prompt.at);
  }

  /** The model is at work, which opens whatever is not yet open. */
  #work(at: Micros): void {
    const prompt = this.#prompt;
    this.#prompt = undefined;
    if (prompt) this.#calls.unsentPrompt = prompt.sent;
    if (this.#isSubagent) {
      if (this.#start) this.#tell(prompt?.at ?? at, { ...this.#start, prompt: prompt?.text });
      this.#start = undefined;
    } else if (prompt || this.#state === "idle") {
      this.#place.runKey = prompt?.key ?? `at-${at}`;
      this.#place.attempt = 0;
      const inferred = prompt ? undefined : "start_not_reported";
      this.#tell(prompt?.at ?? at, { type: "run.start", prompt: prompt?.text, withTurn: true, inferred });
    } else if (this.#state === "stopped") {
      this.#place.attempt = (this.#place.attempt ?? 0) + 1;
      this.#tell(at, { type: "turn.start" });
    }
    this.#state = "working";
  }

  #endTurn(given?: Ending, at = this.#lastAt): Ending | undefined {
    this.#calls.close(this.#lastAt);
    if (this.#state !== "working") return undefined;
    const last = this.#lastReply;
    const isFinal = last?.at === this.#lastAt && last.isFinal;
    const supposed: Ending = { outcome: this.hasAnswered ? "ok" : undefined, inferred: UNRECORDED };
    const ending: Ending = given ?? (isFinal ? { outcome: "ok" } : supposed);
    for (const [id, name] of this.#openTools) {
      const outcome = given?.outcome === "ok" ? undefined : "interrupted";
      this.#tell(at, { type: "tool.end", id, name, outcome, inferred: CUT_OFF });
    }
    this.#openTools.clear();
    if (ending.outcome === "ok") ending.output ??= wrap("answer", last?.text);
    this.#lastReply = undefined;
    this.#state = "stopped";
    this.#tell(
      at,
      this.#isSubagent ? { type: "subagent.end", ...ending } : { type: "turn.end", stop: "first", ...ending },
    );
    return ending;
  }

  readonly #tellCall: TellCall = (at, since, end) => {
    const { purpose } = this;
    if (purpose === undefined) this.#emit(recorded(at, { ...this.#place, since }, end));
    else this.#emit(recorded(at, { since }, { ...end, purpose, outsideTurn: purpose !== "compaction" }));
  };

  #tell(at: Micros, signal: Signal): void {
    if (this.purpose === undefined) this.#emit(recorded(at, this.#place, signal));
  }
}

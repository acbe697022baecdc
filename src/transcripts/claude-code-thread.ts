import { outcomeOfUnrun, spawnedOf, spawnsOf, taskOf } from "../classification/claude-code.ts";
import { textOf } from "../classification/fields.ts";
import type { Json, Micros, Outcome } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { asObject, type Ending, type Signal, type SubagentStart, wrap } from "../core/signals.ts";
import { endOfFailure, endOfReply, type Failure, type Reply, type Request } from "./claude-code-calls.ts";
import { asText, CUT_OFF, type Emit, type Place, promptMessages, type Row, recorded } from "./format.ts";

interface Prompt {
  readonly at: Micros;
  readonly key: string;
  readonly text: string;
}

/** Far more than are sent while one row waits to be written. */
const MAX_HELD_REQUESTS = 32;

function outcomeOfResult(row: Row, text: string | undefined): Outcome {
  if (row.toolCallEnded === "stopped_during_run" || text?.startsWith("[Request interrupted"))
    return "interrupted";
  return row.toolDenialKind ? "blocked" : (outcomeOfUnrun(text) ?? "error");
}

/** The main conversation or one subagent's: its prompts, model calls and tools, in the order written. */
export class ClaudeThread {
  readonly #emit: Emit;
  readonly #place: { -readonly [Key in keyof Place]: Place[Key] };
  /** Set for a subagent until its start is told. */
  #start: SubagentStart | undefined;
  /** It becomes a run only once it is clear that it was neither a local command nor part of a copied history. */
  #prompt: Prompt | undefined;
  #unsentPrompt: string | undefined;
  #state: "idle" | "working" | "stopped" = "idle";
  /** Requests that rows of an earlier time may still follow. */
  readonly #held: Request[] = [];
  #request: Request | undefined;
  #reply: Reply | undefined;
  #lastReply: Reply | undefined;
  #lastAt: Micros = 0;
  readonly #openTools = new Map<string, string | undefined>();

  constructor(emit: Emit, place: Place = {}, start?: SubagentStart) {
    this.#emit = emit;
    this.#place = { ...place };
    this.#start = start;
  }

  get #isSubagent(): boolean {
    return this.#place.subagentId !== undefined;
  }

  prompt(prompt: Prompt, afterCopy: boolean): void {
    if (prompt.key === this.#place.runKey && this.#state === "working") return;
    if (!afterCopy) this.#openUnanswered();
    this.#endRun();
    this.#prompt = prompt;
    this.#lastAt = prompt.at;
    if (this.#isSubagent) this.#work(prompt.at);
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
    this.#closeCall({ outcome: "error" }, request.at);
    this.#work(request.at);
    this.#request = { ...request, input: this.#takePrompt() };
  }

  reply(row: Row, message: Row, at: Micros): void {
    const responseId = asText(message.id);
    const key = responseId ?? asText(row.requestId) ?? asText(row.requestRef) ?? asText(row.uuid);
    if (!this.#reply || key === undefined || this.#reply.key !== key) {
      if (this.#reply) this.#closeCall();
      this.#work(at);
      const request = this.#request ?? { at: this.#lastAt || at, supposed: true, input: this.#takePrompt() };
      this.#request = undefined;
      this.#reply = { request, key, responseId, at, toolCalls: [] };
    }
    const reply = this.#reply;
    this.#lastReply = reply;
    this.#lastAt = at;
    reply.at = at;
    reply.model = asText(message.model) ?? reply.model;
    reply.usage = message.usage ?? reply.usage;
    reply.stopReason = asText(message.stop_reason) ?? reply.stopReason;
    reply.aborted = row.isAbortedMidStream === true;
    if (typeof row.costUSD === "number") reply.costUsd = row.costUSD;
    const text = textOf(message.content);
    if (text) reply.text = reply.text ? `${reply.text}\n${text}` : text;
    for (const block of Array.isArray(message.content) ? message.content : []) {
      if (isObject(block) && block.type === "tool_use") this.#toolUse(reply, block, at);
    }
  }

  #toolUse(reply: Reply, block: Row, at: Micros): void {
    const [id, name] = [asText(block.id), asText(block.name)];
    if (id === undefined || this.#openTools.has(id)) return;
    const input = asObject(block.input, "input");
    this.#openTools.set(id, name);
    reply.toolCalls.push({ id, name: name ?? null, arguments: input ?? {} });
    this.#tell(at, { type: "tool.start", id, name, input, spawns: spawnsOf(name, input) });
  }

  toolResult(row: Row, block: Row, at: Micros): void {
    const id = asText(block.tool_use_id);
    if (id === undefined || !this.#openTools.has(id)) return;
    const name = this.#openTools.get(id);
    this.#openTools.delete(id);
    this.#lastAt = at;
    const text = textOf(block.content);
    const ending: Ending = block.is_error
      ? { outcome: outcomeOfResult(row, text), error: text }
      : { outcome: "ok", output: wrap("result", text ?? (block.content as Json)) };
    const [spawned, task] = [spawnedOf(name, row.toolUseResult), taskOf(row.toolUseResult)];
    this.#tell(at, { type: "tool.end", id, name, spawned, task, ...ending });
  }

  /** The provider refused or failed a request. If it is `fatal`, Claude Code has given up. */
  fail(failure: Failure, at: Micros, fatal: boolean): void {
    if (this.#reply) this.#closeCall();
    this.#work(at);
    this.#request ??= { at: this.#lastAt || at, supposed: true, id: `${at}` };
    this.#closeCall(failure, at);
    this.#lastAt = at;
    if (fatal) this.#endRun({ outcome: "error", error: failure.error }, at);
  }

  interrupt(at: Micros): void {
    this.#openUnanswered();
    this.#closeCall({ outcome: "interrupted" }, at);
    this.#endRun({ outcome: "interrupted" }, at);
  }

  /** A stop hook has sent the agent back to work. */
  blockStop(): void {
    if (!this.#isSubagent) this.#endTurn({ outcome: "ok" });
  }

  /** The stop hooks have all run. A blocked stop has ended its turn before this. */
  stopHooksRan(): void {
    if (this.#state === "working" && !this.#isSubagent) this.#endRun({ outcome: "ok" });
  }

  /** No row of the reply in progress can follow, though a resume may yet run its tools. */
  processEnded(): void {
    if (this.#reply) this.#closeCall();
  }

  pause(): void {
    const reply = this.#reply;
    if (!reply) return;
    this.#emit(recorded(reply.at, { ...this.#place, since: reply.request.at }, endOfReply(reply, true)));
    if (this.#isSubagent && reply.stopReason === "end_turn" && this.#held.length === 0) {
      this.#tell(reply.at, { type: "subagent.end", outcome: "ok", output: wrap("answer", reply.text) });
    }
  }

  finish(): void {
    // The pause at the file's end has told it. A long session has forgotten its id since, and would count it again.
    if (this.#isSubagent) this.#reply = undefined;
    this.#openUnanswered();
    this.#endRun();
  }

  #openUnanswered(): void {
    if (this.#prompt && !/^<(?:command|bash)-/.test(this.#prompt.text)) this.#work(this.#prompt.at);
  }

  /** The model is at work, which opens whatever is not yet open. */
  #work(at: Micros): void {
    const prompt = this.#prompt;
    this.#prompt = undefined;
    if (prompt) this.#unsentPrompt = prompt.text;
    if (this.#isSubagent) {
      if (this.#start) this.#tell(at, { ...this.#start, prompt: prompt?.text });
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

  #takePrompt(): ReturnType<typeof promptMessages> {
    const messages = promptMessages(this.#unsentPrompt);
    this.#unsentPrompt = undefined;
    return messages;
  }

  /** Tells the call in progress. If it got no reply, `failure` says why. */
  #closeCall(failure: Failure = { inferred: CUT_OFF }, at = this.#lastAt): void {
    const [request, reply] = [this.#request, this.#reply];
    this.#request = undefined;
    this.#reply = undefined;
    if (reply)
      this.#emit(recorded(reply.at, { ...this.#place, since: reply.request.at }, endOfReply(reply, false)));
    if (request) {
      this.#emit(
        recorded(
          Math.max(at, request.at),
          { ...this.#place, since: request.at },
          endOfFailure(request, failure),
        ),
      );
    }
  }

  #endTurn(given?: Ending, at = this.#lastAt): Ending | undefined {
    this.#closeCall();
    if (this.#state !== "working") return undefined;
    for (const [id, name] of this.#openTools) {
      const outcome = given?.outcome === "ok" ? undefined : "interrupted";
      this.#tell(at, { type: "tool.end", id, name, outcome, inferred: CUT_OFF });
    }
    this.#openTools.clear();
    const last = this.#lastReply;
    const finished =
      last?.at === this.#lastAt && (last.stopReason === "end_turn" || last.stopReason === "stop_sequence");
    const ending: Ending = given ?? (finished ? { outcome: "ok" } : { inferred: "end_not_recorded" });
    if (ending.outcome === "ok") ending.output = wrap("answer", last?.text);
    this.#lastReply = undefined;
    this.#state = "stopped";
    this.#tell(
      at,
      this.#isSubagent ? { type: "subagent.end", ...ending } : { type: "turn.end", stop: "first", ...ending },
    );
    return ending;
  }

  #endRun(given?: Ending, at = this.#lastAt): void {
    const ending = this.#endTurn(given, at);
    if (this.#state === "stopped" && !this.#isSubagent) this.#tell(at, { type: "run.end", ...ending });
    this.#state = "idle";
  }

  #tell(at: Micros, signal: Signal): void {
    this.#emit(recorded(at, this.#place, signal));
  }
}

import { isInjected, typedText } from "../../../classification/codex/prompts.ts";
import { textOf } from "../../../classification/fields.ts";
import type { Emit, Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { type Ending, type Signal, wrap } from "../../../core/signals.ts";
import { isWebSearch } from "../../../models/usage.ts";
import { asText, type Place, recorded } from "../../../transcripts/format.ts";
import { CodexCalls, type Metered } from "./calls.ts";
import { inputOfCall, nameOfCall } from "./results.ts";
import { CodexTools } from "./tools.ts";

/** Rows that Codex writes in one go are closer than this, and a person is slower. */
const AT_ONCE = 250_000;

/** The turns of one Codex thread. Until 0.92 no row marks a turn, so its prompt and its answer do. */
export class CodexThread {
  readonly calls = new CodexCalls();
  readonly #tools: CodexTools;
  readonly #emit: Emit;
  readonly #place: { -readonly [Key in keyof Place]: Place[Key] };
  #turnId: string | undefined;
  #isMarked = false;
  /** A turn becomes a run only with a prompt or work: compaction and the user's own commands have turns too. */
  #turn: "none" | "empty" | "aside" | "run" = "none";
  /** Makes the keys of turns that begin in the same millisecond differ. */
  #keyedAt: Micros = 0;
  #lastAt: Micros = 0;
  /** How the turn would have gone if it ended now. */
  #ending: Ending = { outcome: "unknown" };
  /** The latest input, if the model has not replied to it. */
  #unanswered: { prompt: string | undefined } | "tool" | undefined;
  #likelyPrompt: string | undefined;

  constructor(emit: Emit, place: Place = {}) {
    this.#emit = emit;
    this.#place = { ...place };
    this.#tools = new CodexTools((observation) => {
      this.#lastAt = Math.max(this.#lastAt, observation.at);
      emit(observation);
    });
  }

  get #isSubagent(): boolean {
    return this.#place.subagentId !== undefined;
  }

  markTurn(id: string | undefined, at: Micros): void {
    this.#startTurn(at, id);
    this.#isMarked = true;
  }

  /** Rollouts that mark no turns note each request's settings as it is sent. */
  request(at: Micros): void {
    if (this.#isMarked) return;
    this.#tellCall();
    // A request after the answer, with no prompt between, is the user's `/compact`.
    if (this.#turn === "run" && this.#ending.outcome === "ok") this.#startTurn(at);
    this.calls.dropReply();
    this.calls.inputAt = at;
  }

  userMessage(text: string | undefined, at: Micros): void {
    this.#tellCall();
    const last = at - this.calls.inputAt < AT_ONCE ? this.#unanswered : undefined;
    // One that comes with a tool's result was typed while the tool ran, and steers the run.
    const joins = last === "tool" || (last !== undefined && last.prompt === text);
    if (this.#turn === "run" && !this.#isMarked && !joins) this.finish();
    this.#work(at, typedText(text));
    this.#unanswered = { prompt: text };
    this.calls.inputAt = at;
    this.calls.prompt = text;
  }

  /** Reads one item of the conversation as the model sees it. */
  item(item: Row, at: Micros): void {
    const type = asText(item.type) ?? "";
    const id = asText(item.call_id) ?? asText(item.id);
    if (type === "message") {
      const text = textOf(item.content);
      if (item.role === "assistant") this.#assistantMessage(text, item.phase !== "commentary", at);
      else if (text?.startsWith("<hook_prompt")) this.#blockedStop(at);
      else if (text?.startsWith("<user_shell_command>")) this.setAside();
      else if (item.role === "user") this.#userItem(text, at);
    } else if (type.endsWith("_output") && id !== undefined) {
      this.#unanswered = "tool";
      this.calls.toolOutput(at, this.#tools.output(id, item.output, at));
    } else if (type.endsWith("_call")) {
      this.#toolCall(id ?? `${type}-${at}`, item, at);
    }
  }

  /** Context looks like a prompt among the items, so one opens no run. It ends an answered run, and names the next. */
  #userItem(text: string | undefined, at: Micros): void {
    const typed = typedText(text);
    if (isInjected(text) || typed?.startsWith("<")) return;
    if (!this.#isMarked && this.#turn === "run" && this.#ending.outcome === "ok") this.finish();
    if (this.#turn === "none") this.calls.inputAt = at;
    this.#likelyPrompt = typed;
  }

  #blockedStop(at: Micros): void {
    this.#tellCall();
    if (this.#turn !== "run" || this.#isSubagent) return;
    this.#tell(this.#lastAt, { type: "turn.end", stop: "first", outcome: "ok" });
    this.#place.attempt = (this.#place.attempt ?? 0) + 1;
    this.calls.inputAt = at;
    this.#tell(at, { type: "turn.start" });
  }

  /** `isFinal` is false for what the model says on its way to a tool. */
  #assistantMessage(text: string | undefined, isFinal: boolean, at: Micros): void {
    this.#replyItem();
    if (this.#turn === "none" && this.#likelyPrompt !== undefined) this.#work(this.calls.inputAt || at);
    this.calls.answer(text, at);
    this.#lastAt = Math.max(this.#lastAt, at);
    this.#ending = { outcome: isFinal ? "ok" : "unknown", output: wrap("answer", text) };
  }

  #toolCall(id: string, item: Row, at: Micros): void {
    this.#replyItem();
    const request = this.calls.awaiting;
    this.#work(request?.since ?? at);
    this.#ending = { outcome: "unknown" };
    const tool = { id, name: nameOfCall(item), input: inputOfCall(item) };
    this.calls.toolCall(tool, isWebSearch(item), at);
    this.#tools.start(tool, this.#place, at, request);
    // The provider runs a hosted tool within the call, so no output follows it.
    if (item.call_id === undefined)
      this.#tools.output(id, item.status === "failed" ? "failed" : undefined, at);
  }

  execution(id: string, item: Row, event: Row, at: Micros): void {
    if (item.source === "user_shell") this.setAside();
    this.#tools.execution(id, item, event, { place: this.#place, at });
  }

  usage(metered: Metered | undefined, at: Micros): void {
    if (!metered) return;
    this.#tellCall();
    this.calls.count(metered, at, !this.#isMarked && metered.responseId === undefined);
    if (this.calls.isSettled) this.#tellCall();
  }

  /** Returns whether the rollout has a count for the call that wrote the summary. */
  compacted(): boolean {
    this.setAside();
    this.calls.dropReply();
    return this.#tellCall("compaction");
  }

  /** A turn that has had no prompt or work so far was not for a prompt. */
  setAside(): void {
    if (this.#turn === "empty") this.#turn = "aside";
  }

  gap(reason: string, at: Micros): void {
    this.#emit(recorded(at, this.#place, { type: "gap", reason }));
  }

  noteError(message: string | undefined): void {
    this.#ending = { outcome: "error", error: message };
  }

  /** Older versions complete a failed turn just as a good one, so only a last reply shows success. */
  completeTurn(answer: string | undefined, at: Micros): void {
    const answered: Ending = { outcome: "ok", output: wrap("answer", answer) };
    this.endTurn(answer === undefined || this.#ending.outcome === "error" ? this.#ending : answered, at);
  }

  endTurn(ending: Ending, at: Micros): void {
    this.#tellCall();
    // A turn with nothing in it is a prompt that a hook refused.
    if (this.#turn === "empty" && this.#isMarked && !ending.inferred) this.#work(this.calls.inputAt);
    const wasRun = this.#turn === "run";
    this.#turn = "none";
    this.#isMarked = false;
    this.#likelyPrompt = undefined;
    if (wasRun && ending.outcome === "ok" && this.calls.hasUncountedReply && !this.calls.isMetered)
      this.gap("usage_not_recorded", at);
    this.calls.dropReply();
    if (!wasRun) return;
    this.#tools.endTurn(ending.outcome, { turnId: this.#turnId, place: this.#place, at });
    if (this.#isSubagent) return this.#tell(at, { type: "subagent.end", ...ending });
    this.#tell(at, { type: "turn.end", stop: "first", ...ending }, { type: "run.end", ...ending });
  }

  /** Ends the turn, though no row does. A turn that should have had such a row was cut off, whatever it had said. */
  finish(): void {
    this.#tellCall();
    const { outcome, ...ending } = this.#ending;
    const isKnown = outcome === "error" || (outcome === "ok" && !this.#isMarked);
    const supposed = { ...ending, outcome: isKnown ? outcome : undefined, inferred: "end_not_recorded" };
    this.endTurn(supposed, this.#lastAt);
  }

  #startTurn(at: Micros, id?: string): void {
    this.finish();
    this.#turnId = id;
    this.#turn = "empty";
    this.calls.inputAt = at;
    this.#lastAt = at;
    this.#tools.startTurn();
    this.#ending = { outcome: "unknown" };
    this.#unanswered = undefined;
    this.#keyedAt = Math.max(this.#keyedAt + 1, at);
    if (!this.#isSubagent) Object.assign(this.#place, { runKey: id ?? `at-${this.#keyedAt}`, attempt: 0 });
  }

  #replyItem(): void {
    this.#unanswered = undefined;
    if (!this.calls.awaiting) this.#tellCall();
  }

  /** A call waits for the next row, which may be its reply or show it to have been a compaction. */
  #tellCall(purpose?: string): boolean {
    const call = this.calls.take();
    if (!call) return false;
    if (!purpose) this.#work(call.since);
    this.#lastAt = Math.max(this.#lastAt, call.at);
    this.#emit(recorded(call.at, { ...this.#place, since: call.since }, { ...call.end, purpose }));
    return true;
  }

  #work(at: Micros, prompt = this.#likelyPrompt): void {
    if (this.#turn === "none") this.#startTurn(at);
    if (this.#turn !== "run" && !this.#isSubagent)
      this.#tell(at, { type: "run.start", prompt, withTurn: true });
    this.#turn = "run";
    this.#lastAt = Math.max(this.#lastAt, at);
  }

  #tell(at: Micros, ...signals: Signal[]): void {
    this.#lastAt = Math.max(this.#lastAt, at);
    this.#emit(recorded(at, this.#place, ...signals));
  }
}

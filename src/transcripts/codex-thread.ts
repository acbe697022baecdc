import { isSpawnTool, spawnedOf } from "../classification/codex.ts";
import { replyOf } from "../classification/pi-messages.ts";
import type { JsonObject, Micros } from "../core/events.ts";
import { type Ending, type LlmEnd, type Signal, wrap } from "../core/signals.ts";
import { parseTime } from "../core/time.ts";
import { callOfItem, inputOfCall, resultOfOutput } from "./codex-tools.ts";
import { CUT_OFF, type Emit, type Place, promptMessages, type Row, recorded } from "./format.ts";

interface OpenCall {
  readonly name: string | undefined;
  /** It answered that it was still running, so it may outlive its turn. */
  yielded?: boolean;
}

const MAX_ENDED_IDS = 1000;

/** The turns, model calls and tools of one Codex thread. */
export class CodexThread {
  model: string | undefined;
  provider: string | undefined;
  readonly #emit: Emit;
  readonly #place: { -readonly [Key in keyof Place]: Place[Key] };
  #turnId: string | undefined;
  /** A turn becomes a run only with a prompt or work: compaction and the user's own commands have turns too. */
  #turn: "none" | "empty" | "aside" | "run" = "none";
  #prompt: string | undefined;
  #answer: string | undefined;
  #toolCalls: JsonObject[] = [];
  /** The rollout has no request times, so a call is dated from the last input to it. */
  #inputAt: Micros = 0;
  #lastAt: Micros = 0;
  /** A call that asked for no tool, which the next row may show to have been a compaction. */
  #unexplained: { at: Micros; since: Micros; end: LlmEnd } | undefined;
  readonly #open = new Map<string, OpenCall>();
  readonly #ended = new Set<string>();
  /** How the turn would have gone if it ended now. */
  #ending: Ending = { outcome: "unknown" };
  #script: string | undefined;
  #aborted: { turnId?: string; at: Micros; script?: string; place: Place } | undefined;

  constructor(emit: Emit, place: Place = {}) {
    this.#emit = emit;
    this.#place = { ...place };
  }

  get #isSubagent(): boolean {
    return this.#place.subagentId !== undefined;
  }

  startTurn(id: string | undefined, at: Micros): void {
    this.endTurn({ inferred: "end_not_recorded" }, this.#lastAt);
    this.#turnId = id;
    this.#turn = "empty";
    this.#inputAt = at;
    this.#lastAt = at;
    this.#script = undefined;
    this.#ending = { outcome: "unknown" };
    if (!this.#isSubagent) Object.assign(this.#place, { runKey: id ?? `at-${at}`, attempt: 0 });
  }

  userMessage(text: string | undefined, at: Micros): void {
    this.explainCall();
    // Older rollouts mark no turns, so there each message starts one.
    if (this.#turn === "run" && this.#turnId === undefined && text !== this.#prompt)
      this.endTurn({ inferred: "end_not_recorded" }, this.#lastAt);
    this.#inputAt = at;
    this.#prompt = text;
    this.#work(at, text);
  }

  blockedStop(at: Micros): void {
    this.explainCall();
    if (this.#turn !== "run" || this.#isSubagent) return;
    this.#tell(this.#lastAt, { type: "turn.end", stop: "first", outcome: "ok" });
    this.#place.attempt = (this.#place.attempt ?? 0) + 1;
    this.#inputAt = at;
    this.#tell(at, { type: "turn.start" });
  }

  assistantMessage(text: string | undefined): void {
    this.explainCall();
    this.#answer = text;
    this.#ending = { outcome: "ok", output: wrap("answer", text) };
  }

  toolCall(id: string, name: string | undefined, item: Row, at: Micros): void {
    this.explainCall();
    this.#work(at);
    this.#ending = { outcome: "unknown" };
    const input = inputOfCall(item);
    this.#open.set(id, { name });
    this.#toolCalls.push({ id, name: name ?? null, arguments: input ?? {} });
    if (name === "exec") this.#script = id;
    this.#tell(at, {
      type: "tool.start",
      id,
      name,
      input,
      spawns: isSpawnTool(name) ? "background" : undefined,
    });
  }

  toolOutput(id: string, output: unknown, at: Micros): void {
    this.#inputAt = at;
    const call = this.#open.get(id);
    const result = call && resultOfOutput(call.name, output);
    if (call && !result) call.yielded = true;
    if (!call || !result) return;
    this.#close(id);
    const spawned = isSpawnTool(call.name) && result.outcome === "ok" ? spawnedOf(output) : undefined;
    this.#tell(at, { type: "tool.end", id, name: call.name, spawned, ...result });
  }

  execution(id: string, item: Row, event: Row, at: Micros): void {
    const call = callOfItem(item);
    if (!call || this.#ended.has(id)) return;
    const { name, input, result } = call;
    const known = this.#open.get(id);
    this.#close(id);
    if (known) return this.#tell(at, { type: "tool.end", id, name: known.name, ...result });

    const since = Math.min(parseTime(event.started_at_ms) ?? at, at);
    const aborted = this.#aborted;
    if (item.source === "user_shell") {
      if (this.#turn === "empty") this.#turn = "aside";
      this.#emit(
        recorded(at, { since }, { type: "tool.end", id, name: "user_shell", input, byUser: true, ...result }),
      );
    } else if (aborted && aborted.turnId === event.turn_id) {
      // It ran on after the interrupt, but the agent never saw its result.
      const end = {
        type: "tool.end",
        id,
        name,
        input,
        parentId: aborted.script,
        outcome: "interrupted",
      } as const;
      this.#emit(recorded(aborted.at, { ...aborted.place, since }, end));
    } else {
      this.#emit(
        recorded(
          at,
          { ...this.#place, since },
          { type: "tool.end", id, name, input, parentId: this.#script, ...result },
        ),
      );
    }
  }

  usage(call: Pick<LlmEnd, "id" | "responseId" | "usage" | "model">, at: Micros): void {
    this.explainCall();
    const output = replyOf(this.#answer, this.#toolCalls);
    const end: LlmEnd = {
      type: "llm.end",
      ...call,
      model: call.model ?? this.model,
      provider: this.provider,
      outcome: "ok",
      finishReason: output && (this.#toolCalls.length > 0 ? "tool_calls" : "stop"),
      input: output && promptMessages(this.#prompt),
      output,
      startSupposed: true,
      hidesFailures: true,
    };
    this.#unexplained = { at, since: Math.min(this.#inputAt || at, at), end };
    if (output) this.#prompt = undefined;
    if (this.#toolCalls.length > 0) this.explainCall();
    this.#answer = undefined;
    this.#toolCalls = [];
    this.#inputAt = at;
  }

  /** Tells the call that was waiting for the next row. */
  explainCall(purpose?: string): void {
    const call = this.#unexplained;
    this.#unexplained = undefined;
    if (purpose && this.#turn === "empty") this.#turn = "aside";
    if (!call) return;
    if (!purpose) this.#work(call.since);
    this.#lastAt = call.at;
    this.#emit(recorded(call.at, { ...this.#place, since: call.since }, { ...call.end, purpose }));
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
    this.explainCall();
    // A turn with nothing in it is a prompt that a hook refused.

    if (this.#turn === "empty" && !ending.inferred) this.#work(this.#inputAt);
    const wasRun = this.#turn === "run";
    this.#turn = "none";
    if (!wasRun) return;
    if (ending.outcome === "interrupted") {
      this.#aborted = { turnId: this.#turnId, at, script: this.#script, place: { ...this.#place } };
    }
    for (const [id, { name, yielded }] of this.#open) {
      if (yielded && ending.outcome === "ok") continue;
      this.#close(id);
      this.#tell(at, {
        type: "tool.end",
        id,
        name,
        outcome: ending.outcome === "ok" ? undefined : "interrupted",
        inferred: CUT_OFF,
      });
    }

    if (this.#isSubagent) return this.#tell(at, { type: "subagent.end", ...ending });
    this.#tell(at, { type: "turn.end", stop: "first", ...ending }, { type: "run.end", ...ending });
  }

  finish(): void {
    this.endTurn({ inferred: "end_not_recorded", output: wrap("answer", this.#answer) }, this.#lastAt);
  }

  #work(at: Micros, prompt?: string): void {
    if (this.#turn === "none") this.startTurn(undefined, at);
    if (this.#turn !== "run" && !this.#isSubagent)
      this.#tell(at, { type: "run.start", prompt, withTurn: true });
    this.#turn = "run";
    this.#lastAt = Math.max(this.#lastAt, at);
  }

  #close(id: string): void {
    this.#open.delete(id);
    if (this.#ended.size >= MAX_ENDED_IDS) this.#ended.clear();
    this.#ended.add(id);
  }

  #tell(at: Micros, ...signals: Signal[]): void {
    this.#lastAt = Math.max(this.#lastAt, at);
    this.#emit(recorded(at, this.#place, ...signals));
  }
}

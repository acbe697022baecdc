import { isSpawnTool, spawnedOf } from "../../../classification/codex/table.ts";
import { textOf } from "../../../classification/fields.ts";
import type { Emit, Row } from "../../../core/agent/transcripts.ts";
import type { JsonObject, Micros, Outcome } from "../../../core/events.ts";
import { type ToolEnd, wrap } from "../../../core/signals.ts";
import { parseTime } from "../../../core/time.ts";
import { CUT_OFF, type Place, recorded } from "../../../transcripts/format.ts";
import { callOfItem, durationOf, polledBy, type Result, resultOfOutput, stillRunning } from "./results.ts";

export interface ToolRequest {
  readonly id: string;
  readonly name: string;
  readonly input: JsonObject | undefined;
}

interface OpenCall extends ToolRequest {
  readonly place: Place;
  /** The times between which it began, while its start waits for its result to say when. */
  untold?: { earliest: Micros; usual: Micros; written: Micros };
  /** It answered that it was still running, so it may outlive its turn. */
  yielded?: boolean;
  /** When its turn ended. A server that is stopped hours later must not make its run last that long. */
  endsBy?: Micros;
}

const MAX_ENDED_IDS = 1000;
/** Codex rounds a duration to this. */
const DURATION_STEP = 100_000;

/** The tool calls of one Codex thread. Each ends in the place where it began. */
export class CodexTools {
  readonly #emit: Emit;
  /** The calls of the current turn. */
  readonly #open = new Map<string, OpenCall>();
  /** Calls that outlived their turn, by id. */
  readonly #leftRunning = new Map<string, OpenCall>();
  /** The ids of calls that go on, by the name under which they are polled. */
  readonly #polled = new Map<string, string>();
  readonly #ended = new Set<string>();
  #script: string | undefined;
  #aborted: { turnId?: string; at: Micros; script?: string; place: Place } | undefined;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  /** `request` is given for a call that was written only with its result: the model call that asked for it. */
  start(tool: ToolRequest, place: Place, at: Micros, request?: { since: Micros; at: Micros }): void {
    const call: OpenCall = { ...tool, place: { ...place } };
    this.#open.set(call.id, call);
    if (call.name === "exec") this.#script = call.id;
    if (request) call.untold = { earliest: request.since, usual: request.at, written: at };
    else this.#tellStart(call, at);
  }

  /** Returns when the call began, if only its result shows that. */
  output(id: string, output: unknown, at: Micros): Micros | undefined {
    const call = this.#open.get(id);
    if (!call) return undefined;
    const began = call.untold && this.#startLate(call, at, durationOf(output));
    const running = stillRunning(output);
    const target = polledBy(call.name, call.input);
    if (running !== undefined && target === undefined) {
      call.yielded = true;
      this.#polled.set(running, id);
      return began;
    }
    const result = resultOfOutput(call.name, output);
    const text = textOf(output);
    const isOver = running === undefined && (result.exitCode !== undefined || text?.startsWith("Script "));
    if (target !== undefined && isOver) this.#endPolled(target, result, at);
    // A poll succeeds whatever the command that it polls then does.
    const hasPolled = target !== undefined && (isOver || running !== undefined);
    const spawned = isSpawnTool(call.name) && result.outcome === "ok" ? spawnedOf(output) : undefined;
    this.#end(call, at, hasPolled ? { outcome: "ok", output: wrap("result", text) } : { spawned, ...result });
    return began;
  }

  /** Takes the record of an execution, which may be all that there is of a script's or the user's own call. */
  execution(id: string, item: Row, event: Row, { place, at }: { place: Place; at: Micros }): void {
    const call = callOfItem(item);
    if (!call || this.#ended.has(id)) return;
    const { name, input } = call;
    const [startedAt, completedAt] = [parseTime(event.started_at_ms), parseTime(event.completed_at_ms)];
    // It leaves out any wait for approval.
    const durationMs = startedAt && completedAt && Math.max(completedAt - startedAt, 0) / 1000;
    const result = { ...call.result, durationMs };
    const known = this.#find(id);
    if (known) return this.#end(known, at, result);

    this.#close(id);
    const since = Math.min(startedAt ?? at, at);
    const end = { type: "tool.end", id, name, input } as const;
    const aborted = this.#aborted;
    if (item.source === "user_shell") {
      this.#emit(recorded(at, { since }, { ...end, name: "user_shell", byUser: true, ...result }));
    } else if (aborted && aborted.turnId === event.turn_id) {
      // It ran on after the interrupt, but the agent never saw its result.
      const cutOff = { ...end, parentId: aborted.script, outcome: "interrupted" } as const;
      this.#emit(recorded(aborted.at, { ...aborted.place, since }, cutOff));
    } else {
      this.#emit(recorded(at, { ...place, since }, { ...end, parentId: this.#script, ...result }));
    }
  }

  startTurn(): void {
    this.#script = undefined;
  }

  endTurn(outcome: Outcome | undefined, turn: { turnId?: string; place: Place; at: Micros }): void {
    if (outcome === "interrupted")
      this.#aborted = { ...turn, place: { ...turn.place }, script: this.#script };
    for (const call of this.#open.values()) {
      if (outcome !== "ok") this.#end(call, turn.at, { outcome: "interrupted", inferred: CUT_OFF });
      else if (!call.yielded) this.#end(call, turn.at, { inferred: CUT_OFF });
      // It may survive even an interrupt, and a later poll then gives its true end.
      if (call.yielded) this.#leftRunning.set(call.id, { ...call, endsBy: turn.at });
    }
    this.#open.clear();
  }

  #find(id: string): OpenCall | undefined {
    return this.#open.get(id) ?? this.#leftRunning.get(id);
  }

  #endPolled(target: string, result: Result, at: Micros): void {
    const call = this.#find(this.#polled.get(target) ?? "");
    this.#polled.delete(target);
    if (call) this.#end(call, at, result);
  }

  #startLate(call: OpenCall, endedAt: Micros, duration?: Micros): Micros | undefined {
    if (!call.untold) return undefined;
    const { earliest, usual, written } = call.untold;
    call.untold = undefined;
    // A call begins when its request ends, unless its duration shows that it ran early or waited for approval.
    const implied = duration === undefined ? usual : endedAt - duration;
    const began = Math.min(
      Math.abs(implied - usual) <= DURATION_STEP ? usual : Math.max(implied, earliest),
      written,
    );
    this.#tellStart(call, began);
    return began;
  }

  #tellStart({ id, name, input, place }: OpenCall, at: Micros): void {
    const spawns = isSpawnTool(name) ? "background" : undefined;
    this.#emit(recorded(at, place, { type: "tool.start", id, name, input, spawns }));
  }

  #end(call: OpenCall, at: Micros, ending: Partial<ToolEnd>): void {
    const { id, name, place, endsBy = at } = call;
    this.#startLate(call, at);
    this.#close(id);
    this.#emit(recorded(endsBy, place, { type: "tool.end", id, name, ...ending }));
  }

  #close(id: string): void {
    this.#open.delete(id);
    this.#leftRunning.delete(id);
    if (this.#ended.size >= MAX_ENDED_IDS) this.#ended.clear();
    this.#ended.add(id);
  }
}

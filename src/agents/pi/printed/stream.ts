/** What `pi --mode json` prints: a header that names the session, then events with no session and few times. */
import { textOf } from "../../../classification/fields.ts";
import { type Fields, idOf, type PrintedHook, type PrintedHooks } from "../../../core/agent/printed.ts";
import { isObject } from "../../../core/json.ts";

/** Turns one input's events into payloads as an extension would have posted them. */
export class PiStream implements PrintedHooks {
  #sessionId: string | undefined;
  #hasHeader = false;
  #hasBegun = false;
  /** A run's first events, which wait for the prompt and the time that its first message brings. */
  #opening: Fields[] | undefined;
  #inRun = false;
  /** When the latest reply ended, in milliseconds, which is when its tools start. */
  #repliedAt: number | undefined;

  read(event: Fields): PrintedHook[] | undefined {
    const { type } = event;
    if (type === "session" && typeof event.id === "string" && typeof event.cwd === "string") {
      const unfinished = this.end();
      this.#sessionId = event.id;
      this.#hasHeader = true;
      this.#inRun = false;
      return [...unfinished, this.#hook({ type: "session_start", cwd: event.cwd }, event.timestamp)];
    }
    const isEvent = typeof type === "string" && !("session_id" in event);
    this.#hasBegun ||= this.#hasHeader || (type === "agent_start" && Object.keys(event).length === 1);
    if (!this.#hasBegun || !isEvent) return undefined;
    // Without times, deltas cannot date the first token.
    if (type === "message_update") return [];
    if (type === "agent_start" && !this.#inRun) this.#opening = [];
    if (type === "agent_start" || type === "agent_settled") this.#inRun = type === "agent_start";
    // Versions that print no header print no `agent_settled` either, so only a message shows a new prompt.
    if (type === "agent_end" && !this.#hasHeader) this.#inRun = false;

    const message = isObject(event.message) ? event.message : {};
    const time = this.#timeOf(event, message);
    if (!this.#opening) return [this.#hook(event, time)];
    if (type === "agent_start" || type === "turn_start" || message.role === "system") {
      this.#opening.push(event);
      return [];
    }
    // Older versions, and `--mode rpc`, print no header.
    this.#sessionId ??= `unnamed-${idOf(event)}`;
    const [start] = this.#opening;
    if (start && message.role === "user") start.prompt = textOf(message.content);
    return [...this.end(time), this.#hook(event, time)];
  }

  end(time?: number): PrintedHook[] {
    const held = this.#opening ?? [];
    this.#opening = undefined;
    return held.map((event) => this.#hook(event, time));
  }

  /** A reply's own time is that of its request. In 1.11, unlike 0.84, replies and tools say how long they took. */
  #timeOf({ type, durationMs }: Fields, { role, timestamp, durationMs: took }: Fields): number | undefined {
    if (type === "tool_execution_start") return this.#repliedAt;
    if (type === "tool_execution_end") return sum(this.#repliedAt, durationMs);
    if (type === "message_end" && role === "assistant") {
      this.#repliedAt = sum(timestamp, took);
      return this.#repliedAt;
    }
    return type === "message_start" || type === "message_end" ? sum(timestamp, 0) : undefined;
  }

  #hook(event: Fields, time: unknown): PrintedHook {
    const printed = event.type === "message_start" && { printed: true };
    return { agent: "pi", time, payload: { ...event, ...printed, session_id: this.#sessionId } };
  }
}

function sum(time: unknown, duration: unknown): number | undefined {
  return typeof time === "number" && typeof duration === "number" ? time + duration : undefined;
}

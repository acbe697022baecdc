/** Turns the events of one pi session into posts. */
import { attributesHeader } from "../../../wiring/link.ts";
import type { PiContext, PiEvent } from "./api.ts";
import { type Connection, connect, repositoryAttributes } from "./connection.ts";
import { PROJECTIONS } from "./events.ts";
import { inheritedParent, OpenCalls, spawningCall } from "./nesting.ts";
import type { Post } from "./transport.ts";

type Fields = Record<string, unknown>;

export class Reporter {
  readonly connection: Connection;
  readonly #parent = inheritedParent();
  readonly #folder: string;
  readonly #calls: OpenCalls;
  #headers: Record<string, string> = {};
  /** For a subagent: how its work stands, once it has begun. */
  #result: Fields | undefined;

  constructor(folder: string) {
    this.#folder = this.#parent?.folder ?? folder;
    this.#calls = new OpenCalls(this.#folder);
    this.connection = connect(this.#folder);
  }

  /** Queues what the tree needs of an event, and returns at once. */
  report(type: string, event: PiEvent, context: PiContext): void {
    const fields = PROJECTIONS[type]?.(event);
    if (!fields) return;

    const sessionId = this.#parent?.sessionId ?? context.sessionManager.getSessionId();
    if (type === "tool_execution_start") this.#calls.open(sessionId, String(event.toolCallId), event.args);
    if (type === "tool_execution_end") this.#calls.close(sessionId, String(event.toolCallId));
    if (this.#parent) return this.#reportAsSubagent(type, fields, context);
    if (type === "session_start") {
      fields.cwd = context.cwd;
      this.#label(context);
    }
    this.#queue(type, fields, context);
  }

  /** Reports an event that can stop a call, and gives what its handler must return. */
  gate(type: string, event: PiEvent, context: PiContext): unknown {
    const post = this.#postOf(type, PROJECTIONS[type]?.(event) ?? {}, context);
    return this.connection.gate.pass(type, event, post);
  }

  /** Queues a mark of our own. Before its work begins, a subagent has no scope to hold one. */
  note(type: string, fields: Fields, context: PiContext): void {
    if (!this.#parent || this.#result) this.#queue(type, fields, context);
  }

  placeOf({ sessionManager }: PiContext): Record<string, string | undefined> {
    const own = sessionManager.getSessionId();
    return this.#parent
      ? // One session may be resumed by several processes, each of them another subagent.
        { session_id: this.#parent.sessionId, subagent_id: `${own}.${process.pid}`, agent_type: "pi" }
      : { session_id: own, transcript_path: sessionManager.getSessionFile() };
  }

  /** The post for a payload of this session, dated now. */
  #postOf(type: string, fields: Fields, context: PiContext): Post {
    const headers = { ...this.#headers, "x-turnscope-time": now() };
    return { body: JSON.stringify({ type, ...this.placeOf(context), ...fields }), headers };
  }

  #reportAsSubagent(type: string, fields: Fields, context: PiContext): void {
    if (type === "agent_start" || type === "before_agent_start") {
      const spawnedBy = this.#parent && spawningCall(this.#parent, fields.prompt);
      if (!this.#result) this.#queue("subagent_start", { prompt: fields.prompt, spawnedBy }, context);
      this.#result = {};
    }
    if (!this.#result) return;
    if (type === "turn_end" || type === "agent_settled") Object.assign(this.#result, fields);
    if (type !== "session_shutdown") return this.#queue(type, fields, context);
    if (fields.reason !== "reload") this.#queue("subagent_end", this.#result, context);
    this.#result = undefined;
  }

  #label({ cwd }: PiContext): void {
    const { repository, attributes } = this.connection.link;
    if (!repository) return;
    const all = { ...repositoryAttributes(this.#folder, cwd), ...attributes };
    this.#headers = { "x-turnscope-attributes": attributesHeader(all) };
  }

  #queue(type: string, fields: Fields, context: PiContext): void {
    const { outbox } = this.connection;
    // Said once a run, so that a gateway that takes nothing is not told of each refusal.
    if (outbox.dropped > 0 && (type === "agent_settled" || type === "session_shutdown")) {
      const count = outbox.dropped;
      outbox.dropped = 0;
      outbox.add(this.#postOf("posts_dropped", { count }, context));
    }
    outbox.add(this.#postOf(type, fields, context));
  }
}

/** The wall clock has only milliseconds, and the precise one stands still while a laptop sleeps. */
function now(): string {
  const wall = Date.now();
  const precise = performance.timeOrigin + performance.now();
  const time = Math.abs(precise - wall) < 2 ? precise : wall;
  const micros = String(Math.floor((time % 1) * 1000)).padStart(3, "0");
  return new Date(time).toISOString().replace("Z", `${micros}Z`);
}

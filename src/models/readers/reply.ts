import { replyOf } from "../../classification/fields.ts";
import type { JsonObject } from "../../core/events.ts";
import { isObject, parseJson } from "../../core/json.ts";
import { asObject } from "../../core/signals.ts";
import { type Fields, fieldsOf, wordOf } from "../fields.ts";
import type { InnerCall, Spending } from "../usage.ts";

/** How one API answers. Neither reader may throw, whatever the fields hold. */
export interface ModelApi {
  /** The end of its path. */
  readonly path: string;
  readonly provider: string;
  /** Every whole stream has a last event, so one without it was cut off. */
  readonly saysWhenOver: boolean;
  readEvent(event: Fields, reply: ModelReply): void;
  /** Reads an answer that was not streamed. */
  readWhole(body: Fields, reply: ModelReply): void;
  spending(usage: Fields, reply: ModelReply): Spending;
  innerCalls?(usage: Fields, outer: Pick<InnerCall, "model" | "responseId">): InnerCall[];
}

interface ToolCall {
  id?: string;
  name?: string;
  arguments: string;
}

/** In characters, over text and arguments. It is past what the masker keeps of a value. */
const MAX_CONTENT = 2 ** 20;
const MAX_TOOL_CALLS = 1024;

/** What a model has answered so far. */
export class ModelReply {
  id: string | undefined;
  model: string | undefined;
  finishReason: string | undefined;
  /** As the provider gave it. */
  usage: Fields | undefined;
  /** OpenAI gives these two beside the usage. */
  serviceTier: string | undefined;
  webSearches = 0;
  error: string | undefined;
  /** The model has begun to write. */
  hasToken = false;
  /** The provider has said that nothing follows. */
  isOver = false;
  #text = "";
  #room = MAX_CONTENT;
  readonly #toolCalls = new Map<unknown, ToolCall>();

  /** Takes what the three APIs spell alike. */
  describe({ id, model, usage, service_tier }: Fields): void {
    this.id ??= wordOf(id);
    this.model ??= wordOf(model);
    this.serviceTier = wordOf(service_tier) ?? this.serviceTier;
    if (isObject(usage)) this.usage = usage;
  }

  addText(text: unknown): void {
    this.#text += this.#keep(text);
  }

  /** Keeps a new block of text apart from the one before. */
  breakText(): void {
    if (this.#text) this.addText("\n");
  }

  /** `key` tells the pieces of one call from those of another. `piece` is JSON text, or all the arguments. */
  addToolCall(key: unknown, { id, name }: Fields, piece?: unknown): void {
    let call = this.#toolCalls.get(key);
    if (!call) {
      if (wordOf(name) === undefined || this.#toolCalls.size >= MAX_TOOL_CALLS) return;
      call = { id: this.#keep(id), name: this.#keep(name), arguments: "" };
      this.#toolCalls.set(key, call);
    }
    call.arguments += this.#keep(isObject(piece) ? JSON.stringify(piece) : piece);
  }

  /** For an API that repeats the whole answer at its end. */
  forgetContent(): void {
    this.#text = "";
    this.#room = MAX_CONTENT;
    this.#toolCalls.clear();
    this.webSearches = 0;
  }

  fail(error: unknown): void {
    const { message, code, type } = fieldsOf(error);
    this.error = wordOf(error) ?? wordOf(message) ?? wordOf(code) ?? wordOf(type) ?? "The provider failed.";
    this.isOver = true;
  }

  output(): JsonObject | undefined {
    const calls = [...this.#toolCalls.values()].map((call) => ({
      id: call.id || null,
      name: call.name || null,
      arguments: asObject(call.arguments ? (parseJson(call.arguments) ?? call.arguments) : {}, "input") ?? {},
    }));
    return replyOf(this.#text, calls);
  }

  #keep(text: unknown): string {
    if (typeof text !== "string" || text === "") return "";
    this.hasToken = true;
    const kept = text.length > this.#room ? text.slice(0, this.#room) : text;
    this.#room -= kept.length;
    return kept;
  }
}

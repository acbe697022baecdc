/** Reads a provider's response, in chunks of any size, into a `ModelReply`. */
import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { isObject, parseJson } from "../../core/json.ts";
import { anthropicMessages } from "./anthropic-messages.ts";
import { openAiChat } from "./openai-chat.ts";
import { openAiResponses } from "./openai-responses.ts";
import { type ModelApi, ModelReply } from "./reply.ts";

/** In characters: one event of a stream, or a whole answer. */
export const MAX_EVENT = 2 ** 25;

/** `frames` are the messages of a WebSocket, one to a line. */
export type Framing = "events" | "frames" | "whole";

export function apiOf(path: string): ModelApi | undefined {
  // A remote compaction is answered in the form of a response.
  if (path.endsWith("/responses/compact")) return openAiResponses;
  return [anthropicMessages, openAiResponses, openAiChat].find((api) => path.endsWith(api.path));
}

export class ResponseReader {
  readonly reply = new ModelReply();
  /** Unless it is given, the first character tells: a server may stream, or not, whatever it was asked. */
  framing: Framing | undefined;
  readonly #api: ModelApi;
  readonly #decoder = new StringDecoder();
  #whole = "";
  readonly #events = createParser({
    maxBufferSize: MAX_EVENT,
    onEvent: ({ data }) => this.#readEvent(data),
    onError: ({ type }) => (type === "max-buffer-size-exceeded" ? tooLong() : undefined),
  });

  constructor(api: ModelApi, framing?: Framing) {
    this.#api = api;
    this.framing = framing;
    if (framing === "frames") this.#events.feed("data:");
  }

  /** Throws past the limit. */
  write(chunk: Uint8Array | string): void {
    let text = typeof chunk === "string" ? chunk : this.#decoder.write(chunk);
    if (!this.framing) {
      text = text.trimStart();
      if (text === "") return;
      this.framing = text.startsWith("{") ? "whole" : "events";
    }
    if (this.framing === "events") this.#events.feed(text);
    else if (this.framing === "frames") this.#events.feed(text.replaceAll("\n", "\n\ndata:"));
    else if (this.#whole.length + text.length > MAX_EVENT) tooLong();
    else this.#whole += text;
  }

  end(): void {
    // The last event counts even without its blank line.
    if (this.framing !== "whole") return this.#events.feed("\n\n");
    const body = parseJson(this.#whole);
    if (!isObject(body)) return;
    this.#api.readWhole(body, this.reply);
    const error = body.error ?? (this.reply.isOver ? undefined : (body.message ?? body.detail));
    if (error) this.reply.fail(error);
  }

  #readEvent(data: string): void {
    if (this.reply.isOver) return;
    if (data === "[DONE]") this.reply.isOver = true;
    const event = data.length > 6 ? parseJson(data) : undefined;
    if (isObject(event)) this.#api.readEvent(event, this.reply);
  }
}

function tooLong(): never {
  throw new RangeError(`it has an event of over ${MAX_EVENT / 2 ** 20} MiB`);
}

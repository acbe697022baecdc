/** Pairs one thread's requests with their replies, and tells each call once it is over. */

import { ResponseIds } from "../../../core/agent/response-ids.ts";
import type { Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import type { LlmEnd } from "../../../core/signals.ts";
import { asText, CUT_OFF, promptMessages } from "../../../transcripts/format.ts";
import {
  callOf,
  type Failure,
  RecordedReply,
  type Request,
  requestIdOf,
  responseIdOf,
  type Standing,
} from "./calls.ts";

/** Anthropic's ids, and any that are long enough to be random. */
const DISTINCT_ID = /^msg_|^.{20}/;

export type TellCall = (at: Micros, since: Micros, end: LlmEnd) => void;

export class CallLog {
  /** The reply that more rows may yet add to. */
  reply: RecordedReply | undefined;
  /** The prompt that the next request carries. */
  unsentPrompt: string | undefined;
  readonly #tell: TellCall;
  readonly #isMain: boolean;
  #request: Request | undefined;
  readonly #known: ResponseIds;

  constructor(tell: TellCall, isMain: boolean, known: ResponseIds = new ResponseIds()) {
    this.#known = known;
    this.#tell = tell;
    this.#isMain = isMain;
  }

  send(request: Request): void {
    this.#request = { ...request, input: this.#takePrompt() };
  }

  /** With no request row, the call is dated from `since`. */
  begin(first: { row: Row; message: Row; at: Micros }, since: Micros): RecordedReply {
    const request = this.#request ?? { at: since, supposed: true, input: this.#takePrompt() };
    this.#request = undefined;
    this.reply = new RecordedReply(request, first, this.#standingOf(first.row, first.message));
    return this.reply;
  }

  fail(failure: Failure, at: Micros, since: Micros): void {
    this.#request ??= { at: since, supposed: true, id: `${at}` };
    this.close(at, failure);
  }

  /** Tells the reply as far as it has come. */
  tellReply(partial: boolean): void {
    const { reply } = this;
    if (!reply) return;
    if (!partial) this.reply = undefined;
    for (const end of reply.ends(partial)) this.#tell(reply.at, reply.request.at, end);
  }

  /** Tells the call in progress. If it got no reply, `failure` says why. */
  close(at: Micros, failure: Failure = { inferred: CUT_OFF }): void {
    this.tellReply(false);
    const request = this.#request;
    this.#request = undefined;
    if (!request) return;
    const end = { ...callOf(request), id: request.id ?? `${request.at}`, ...failure };
    this.#tell(Math.max(at, request.at), request.at, end);
  }

  #standingOf(row: Row, message: Row): Standing {
    const [id, request] = [responseIdOf(row, message), requestIdOf(row) ?? asText(row.timestamp)];
    const isKnown = id !== undefined && this.#known.has(id);
    // An unmetered row counts only in place of a cut response that left no row.
    if (row.isUnmetered === true && (isKnown || id === message.id)) return "unbilled";
    if (id === undefined) return "own";
    if (this.#known.isReused(id, request)) return "shared";
    // The main thread, in rows that are not read yet, may have had such an id already.
    return this.#isMain || DISTINCT_ID.test(id) ? "own" : "shared";
  }

  #takePrompt(): ReturnType<typeof promptMessages> {
    const messages = promptMessages(this.unsentPrompt);
    this.unsentPrompt = undefined;
    return messages;
  }
}

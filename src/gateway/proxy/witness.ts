import type { TappedCall } from "../../models/tapped-call.ts";

type News = (call: TappedCall) => void;

/** A model takes longer than this to answer, so reading the request by then delays nothing. */
const START_AFTER_MS = 10;

/**
 * Keeps the tap off the path of the bytes. It hears everything in order, once the sockets have been written
 * to, and so still before any hook that the bytes cause.
 */
export class Witness {
  #start: (() => TappedCall | undefined) | undefined;
  #call: TappedCall | undefined;
  #news: News[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(start: () => TappedCall | undefined) {
    this.#start = start;
  }

  /** The whole request has been sent. */
  sent(): void {
    if (this.#start) this.#timer = setTimeout(this.#catchUp, START_AFTER_MS);
  }

  tell(news: News): void {
    if (this.#news.push(news) === 1) setImmediate(this.#catchUp);
  }

  readonly #catchUp = (): void => {
    clearTimeout(this.#timer);
    this.#call ??= this.#start?.();
    this.#start = undefined;
    for (const news of this.#news.splice(0)) if (this.#call) news(this.#call);
  };
}

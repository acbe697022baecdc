import type { TappedCall } from "../../models/tap/tapped-call.ts";

type News = (call: TappedCall) => void;
type Clock = () => number;

/** A model takes longer than this to answer, so its request is read while it thinks. */
const BATCH_MS = 10;

/** Keeps the tap off the path of the bytes. It hears everything later, in order, and with its true time. */
export class Witness {
  #start: ((clock: Clock) => TappedCall | undefined) | undefined;
  #call: TappedCall | undefined;
  #waiting: [at: number, news: News][] = [];
  #timer: NodeJS.Timeout | undefined;
  #time = 0;

  constructor(start: (clock: Clock) => TappedCall | undefined) {
    this.#start = start;
  }

  /** The whole request has been sent. */
  sent(): void {
    this.#timer ??= setTimeout(this.#catchUp, BATCH_MS);
  }

  tell(news: News): void {
    this.#waiting.push([Date.now(), news]);
    this.sent();
  }

  /** The tap hears it once the sockets have been written to, and so before any hook that it causes. */
  tellLast(news: News): void {
    this.#waiting.push([Date.now(), news]);
    setImmediate(this.#catchUp);
  }

  readonly #catchUp = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#call ??= this.#start?.(() => this.#time);
    this.#start = undefined;
    for (const [at, news] of this.#waiting.splice(0)) {
      this.#time = at;
      if (this.#call) news(this.#call);
    }
  };
}

import { constants } from "node:os";
import { EXIT, Failure } from "./exit.ts";

/** How long the outputs get to finish after a signal. */
const GRACE_MS = 3000;

export interface Interruption {
  /** What to end with, once a signal has come. */
  failure(): Failure | undefined;
  /** Waits for `work`, but not past a signal. */
  cutShort(work: Promise<void>): Promise<void>;
  /** Waits for `work`, but only a few seconds past a signal, and not past a second one. */
  withGrace(work: Promise<void>): Promise<void>;
}

/** Takes over SIGINT and SIGTERM, so that a command can stop reading and still leave whole output. */
export function watchSignals(): Interruption {
  let failure: Failure | undefined;
  let stop = (): void => {};
  let giveUp = (): void => {};
  const stopped = new Promise<void>((resolve) => (stop = resolve));
  const givenUp = new Promise<void>((resolve) => (giveUp = resolve));

  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.on(signal, () => {
      if (failure) giveUp();
      failure ??= new Failure(
        "interrupted before the work was complete",
        EXIT.signalled + constants.signals[signal],
      );
      stop();
      setTimeout(giveUp, GRACE_MS).unref();
    });
  }
  return {
    failure: () => failure,
    cutShort: (work) => Promise.race([work, stopped]),
    withGrace: (work) => Promise.race([work, givenUp]),
  };
}

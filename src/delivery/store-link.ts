import { Worker } from "node:worker_threads";
import { type Diagnostic, messageOf, type Report } from "../core/diagnostics.ts";
import { packageFile } from "../core/package-files.ts";
import type { SessionRef } from "../core/signals.ts";
import type { Receipt } from "../store/receipts.ts";

export interface StorePlace {
  readonly state: string;
  /** The gateway's collector, as the ledger names it. */
  readonly destination: string | undefined;
}

/** Any question makes the thread store what is in the inbox first. */
export interface Question {
  readonly id: number;
  readonly session?: SessionRef;
  readonly isLast?: boolean;
}

export type Answer = { id: number; receipts: readonly Receipt[] } | { diagnostic: Diagnostic };

/** A gateway's side of its store thread. */
export class StoreLink {
  readonly #thread: Worker;
  readonly #waiting = new Map<number, (receipts: readonly Receipt[]) => void>();
  #nextId = 0;
  #hasEnded = false;

  constructor(place: StorePlace, report: Report) {
    this.#thread = new Worker(packageFile("dist/delivery/store-thread.js"), {
      workerData: place,
      execArgv: [],
    });
    this.#thread.on("message", (answer: Answer) =>
      "diagnostic" in answer ? report(answer.diagnostic) : this.#waiting.get(answer.id)?.(answer.receipts),
    );
    this.#thread.on("error", (error) => {
      const message = `The store cannot be written, and is caught up at the next start: ${messageOf(error)}`;
      report({ code: "store_unavailable", message });
    });
    this.#thread.on("exit", () => {
      this.#hasEnded = true;
      for (const answer of this.#waiting.values()) answer([]);
    });
    this.#thread.unref();
  }

  /** Has the inbox stored, and does not wait for it. */
  nudge(): void {
    this.#thread.postMessage({ id: -1 } satisfies Question);
  }

  /** Gives what the collector has of the session, or nothing if the answer is late. */
  ask(question: Omit<Question, "id">, patienceMs: number): Promise<readonly Receipt[]> {
    if (this.#hasEnded) return Promise.resolve([]);
    const id = this.#nextId++;
    return new Promise((resolve) => {
      const answer = (receipts: readonly Receipt[]): void => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        resolve(receipts);
      };
      const timer = setTimeout(answer, patienceMs, []);
      this.#waiting.set(id, answer);
      this.#thread.postMessage({ id, ...question } satisfies Question);
    });
  }
}

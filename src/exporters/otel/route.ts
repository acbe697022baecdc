import type { Verdict } from "./verdict.ts";

/** One way for batches to leave the process. */
export interface Route<Body> {
  send(body: Body): Promise<Verdict>;
  close?(): Promise<void> | void;
}

import { hash } from "node:crypto";

/** A number holds this many bits exactly. */
export const KEY_BITS = 52;

/** Keys are hashes, so that rows still find their session or destination after its own row was lost to damage. */
export const keyOf = (text: string): number =>
  Number.parseInt(hash("sha256", text).slice(0, KEY_BITS / 4), 16);

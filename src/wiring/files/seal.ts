/**
 * Each file that we write holds a hash of itself. So the file, and no record beside it, shows whether it is
 * ours and whether it was edited.
 */
import { hash } from "node:crypto";

/** Goes in a comment or a string of each file, where `sealed` adds the hash. */
export const SEAL = "Written by Turnscope. Seal:";

const HASHED = new RegExp(`(?<=${SEAL}) [0-9a-f]{32}`);

export function sealed(text: string): string {
  return text.replace(SEAL, `${SEAL} ${hash("sha256", text).slice(0, 32)}`);
}

export function isIntact(text: string): boolean {
  return HASHED.test(text) && sealed(text.replace(HASHED, "")) === text;
}

export function jsonFile(value: object): string {
  return `${JSON.stringify({ description: SEAL, ...value }, null, 2)}\n`;
}

/** Which fields of an object hold a secret as their whole value. */
import { NAME_FIELD, VALUE_FIELD } from "./pairs.ts";
import { isTelling, looksThePart, type Secrecy, secrecyOf } from "./secret-names.ts";

const HOLDS_NAME = new RegExp(`^${NAME_FIELD}$`, "i");
const HOLDS_VALUE = new RegExp(`^${VALUE_FIELD}$`, "i");

export function isSecretField(secrecy: Secrecy, value: unknown): boolean {
  // A number may be a count, as in a test report's `pass: 12`.
  if (isTelling(secrecy)) return secrecy === "certain" || typeof value !== "number";
  return secrecy !== "none" && typeof value === "string" && looksThePart(value, secrecy);
}

/** How secret a field is by the name in another, as in `{ name: "DB_PASSWORD", value: "…" }`. */
export function secrecyOfPair(fields: Readonly<Record<string, unknown>>, key: string): Secrecy {
  if (!HOLDS_VALUE.test(key)) return "none";
  for (const label in fields) {
    const name = HOLDS_NAME.test(label) ? fields[label] : undefined;
    const secrecy = typeof name === "string" ? secrecyOf(name.slice(name.lastIndexOf("/") + 1)) : "none";
    if (secrecy !== "none") return secrecy;
  }
  return "none";
}

/** Which names say that their value is a secret: keys of objects, variables, headers, flags and parameters. */

import { looksChosen, looksGenerated } from "./looks.ts";
import type { Span } from "./span.ts";

/**
 * A `likely` name, such as a bare `token`, is also an everyday variable, so its value must not read as code.
 * A `possible` one, such as `JWT_SECRET_REFRESH`, needs a value that looks like a password, and a `faint` one,
 * such as `primaryKey`, needs a long random one.
 */
export type Secrecy = "certain" | "likely" | "possible" | "faint" | "none";

/** Every secret name holds one of these, in some case. */
export const STEMS = "pass|pw|secret|token|key|auth|cookie|cred|sig|salt|pepper|psk|_pat|mnemonic";

const STEM = new RegExp(STEMS, "i");

/** What may follow without changing the meaning, as in `API_KEY_PROD` or `SecretString`. */
const QUALIFIER = /(?:_?(?:value|string|confirmation|prod|dev|staging|test|live|old|new)|_?\d\d?)$/i;

const KEY_KINDS =
  "api|access|secret|private|signing|encryption|master|account|auth|license|subscription|client|app|service|role|admin|session|deploy|ssh|hmac|jwt|shared|storage|unseal";

const CERTAIN = new RegExp(
  [
    "(?:passwords?|passwd|passphrase|secret|secret_key_base|authorization|[a-z0-9]_{0,2}token)$",
    `(?:${KEY_KINDS})_?keys?$`,
    "(?:^|_)cookie$",
    "_(?:pwd|credentials?)$",
    "(?:db|database|smtp|mail|ftp|redis|mysql|pg|admin|user|root|ssh|key|store|auth|require|bind)_?(?:pass|pw)$",
    "(?:github|gh|gitlab|azure|devops)_pat$",
    "(?:^|_basic|_http|_proxy)_auth$|^(?:master|rediscli_)auth$|^sshpass$",
    "(?:amz|goog)_signature$",
  ].join("|"),
);

const LIKELY = /^_*(?:token|secrets|credentials?|auth|pass|pwd|sig)$/;

const POSSIBLE = new RegExp(
  `passw(?:or)?d|passphrase|secret(?!ar)|(?:${KEY_KINDS})_?key(?![a-z])|(?:^|_)(?:token|pass|pwd?|creds?|credentials?|salt|pepper|psk|passcode)(?:_|$|\\d)`,
);

const FAINT = /key\d?(?:_|$)|_pat$|(?:^|_)(?:auth|tokens|cookies?)(?:_|$)/;

/** Cursors, and the tokens of lexers and language models. */
const HARMLESS =
  /(?:^|_)(?:page|next|prev|previous|continuation|cancel|cancellation|first|last|current|start|end|stop|eos|bos|pad|unk|sep|per|max|input|output)_?token$|^(?:is|has|use|with|show|hide|no)_|(?:^|_)(?:public|publishable)_/;

/** A name that ends so says something about a secret, or names a key by which things are looked up. */
const ABOUT =
  /_(?:ids?|names?|ref|arn|ur[il]|endpoint|host|port|path|file|dir|type|kind|format|encoding|alg|algo|algorithm|method|mode|policy|provider|version|len|length|size|count|limit|index|ttl|timeout|lifetime|expiry|expires|expiration|at|in|header|field|label|prefix|pattern|regex|re|env|var|user|username|email|hint|error|fingerprint|sha\d*|usage|model|hasher)$|(?:^|_)(?:cache|sort|partition|foreign|idempotency|row|object|run|pub|host|gpg|site|dedupe?)_?key/;

/** In the environment, any `VENDOR_KEY` is a secret unless it is a known kind of lookup key. */
const ENVIRONMENT_KEY =
  /^(?:[A-Z][A-Z0-9_]*(?<!PRIMARY|FOREIGN|SORT|CACHE|PARTITION|PUBLIC|PUBLISHABLE|GPG)_(?:KEY|PASS|PW|AUTH|SALT|PEPPER|PSK|CREDS)|(?:[A-Z_]+_)?MNEMONIC)$/;

/** Only the end of a name tells, which also bounds the work on a hostile one. */
export const LONGEST_NAME = 64;

function wordsOf(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .replace(/[-. ]/g, "_")
    .toLowerCase();
}

function judge(fullName: string): Secrecy {
  // The shell's PWD is the working directory.
  if (!STEM.test(fullName) || fullName === "PWD") return "none";
  const name = fullName.replace(QUALIFIER, "");
  const words = wordsOf(name);
  if (HARMLESS.test(words)) return "none";
  if (CERTAIN.test(words)) return "certain";
  if (LIKELY.test(words) || ENVIRONMENT_KEY.test(name)) return "likely";
  // An id may hold a secret word by chance.
  if (name.length > 16 && looksGenerated(name)) return "none";
  if (ABOUT.test(words)) return /secret_id$/.test(words) ? "faint" : "none";
  if (POSSIBLE.test(words) || /^[A-Z\d_]+_KEY_[A-Z\d_]+$/.test(name)) return "possible";
  return FAINT.test(words) ? "faint" : "none";
}

const MAX_REMEMBERED = 4096;
/** The same few names recur in every file and payload. */
const judged = new Map<string, Secrecy>();

export function secrecyOf(fullName: string): Secrecy {
  const name = fullName.slice(-LONGEST_NAME);
  let secrecy = judged.get(name);
  if (secrecy === undefined) {
    secrecy = judge(name);
    if (judged.size === MAX_REMEMBERED) judged.clear();
    // A slice would keep alive the whole text that it came from.
    judged.set(structuredClone(name), secrecy);
  }
  return secrecy;
}

/** Whether the name is enough, whatever the value looks like. */
export function isTelling(secrecy: Secrecy): boolean {
  return secrecy === "certain" || secrecy === "likely";
}

/** Whether a value looks secret enough to make up for a name, or a syntax, that leaves doubt. */
export function looksThePart(value: string, secrecy: Secrecy): boolean {
  if (secrecy === "faint") return /^[\w+/=-]{20}/.test(value) && looksGenerated(value);
  return secrecy !== "none" && looksChosen(value);
}

/** Whether a field of an object holds a secret as its whole value. */
export function isSecretField(secrecy: Secrecy, value: unknown): boolean {
  // A number may be a count, as in a test report's `pass: 12`.
  if (isTelling(secrecy)) return secrecy === "certain" || typeof value !== "number";
  return secrecy !== "none" && typeof value === "string" && looksThePart(value, secrecy);
}

export interface Name extends Span {
  readonly name: string;
  readonly secrecy: Secrecy;
}

export interface Syntax {
  /** A cheap pattern, of a bounded reach, that matches just after the name. */
  readonly follows: string;
  find(text: string, name: Name): Span | Span[] | undefined;
}

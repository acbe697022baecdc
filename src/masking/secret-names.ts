/** Which names say that their value is a secret: keys of objects, variables, headers, flags and parameters. */

/** A `likely` name, such as a bare `token`, is also an everyday variable, so its value must look the part. */
export type Secrecy = "certain" | "likely" | "none";

const LAST_WORDS =
  "token|secret|secrets|key|keys|key_base|password|passwords|passwd|passphrase|pass|pwd|authorization|auth|cookie|credential|credentials|signature|sig|pat";

/** What may follow without changing the meaning, as in `API_KEY_PROD` or `SecretString`. So may a number. */
const QUALIFIERS = "value|string|confirmation|prod|dev|staging|test|live|old|new";

const NUMBER = "_?[0-9][0-9]?";

/** The pattern in which every secret name ends, whatever its case. */
export const NAME_ENDING = `(?:${LAST_WORDS})(_?(?:${QUALIFIERS})|${NUMBER})?`;

function lastLetters(words: string): string {
  const lettersAt = (index: number): string =>
    [...new Set(words.split("|").map((word) => word.at(index)))].join("");
  return [-3, -2, -1].map((index) => `[${lettersAt(index)}${lettersAt(index).toUpperCase()}]`).join("");
}

/** A far cheaper pattern, of three letters and any number, that matches wherever `NAME_ENDING` ends. */
export const ROUGH_ENDING = `(?:${lastLetters(LAST_WORDS)}(?:${NUMBER})?|${lastLetters(QUALIFIERS)})`;

const ENDING = new RegExp(`${NAME_ENDING}$`, "i");

const KEY_KINDS =
  "api|access|secret|private|signing|encryption|master|account|auth|license|subscription|client|app|service|role|admin|session|deploy|ssh|hmac|jwt|shared|storage";

const CERTAIN = new RegExp(
  [
    "(?:passwords?|passwd|passphrase|secret|secret_key_base|authorization|[a-z0-9]_{0,2}token)$",
    `(?:${KEY_KINDS})_?keys?$`,
    "(?:^|_)cookie$",
    "_(?:pwd|credentials?)$",
    "(?:db|database|smtp|mail|ftp|redis|mysql|pg|admin|user|root|ssh|key|store|auth)_?pass$",
    "(?:github|gh|gitlab|azure|devops)_pat$",
    "(?:^|_basic|_http|_proxy)_auth$",
    "(?:amz|goog)_signature$",
  ].join("|"),
);

const LIKELY = /^_*(?:token|secrets|credentials?|auth|pass|pwd|sig)$/;

/** Cursors, and the tokens of lexers and language models. */
const HARMLESS =
  /(?:^|_)(?:page|next|prev|previous|continuation|cancel|cancellation|first|last|current|start|end|stop|eos|bos|pad|unk|sep|per|max|input|output)_?token$|^(?:is|has|use|with|show|hide|no)_|(?:^|_)(?:public|publishable)_/;

/** In the environment, any `VENDOR_KEY` is a secret unless it is a known kind of lookup key. */
const ENVIRONMENT_KEY =
  /^[A-Z][A-Z0-9_]*(?<!PRIMARY|FOREIGN|SORT|CACHE|PARTITION|PUBLIC|PUBLISHABLE|GPG)_(?:KEY|PASS|AUTH)$/;

/** Only the end of a name tells, which also bounds the work on a hostile one. */
export const LONGEST_NAME = 64;

export function secrecyOf(fullName: string): Secrecy {
  const tail = fullName.slice(-LONGEST_NAME);
  const ending = ENDING.exec(tail);
  // The shell's PWD is the working directory.
  if (!ending || tail === "PWD") return "none";
  const name = tail.slice(0, tail.length - (ending[1]?.length ?? 0));
  const words = name
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .replace(/[-. ]/g, "_")
    .toLowerCase();
  if (HARMLESS.test(words)) return "none";
  if (CERTAIN.test(words)) return "certain";
  return LIKELY.test(words) || ENVIRONMENT_KEY.test(name) ? "likely" : "none";
}

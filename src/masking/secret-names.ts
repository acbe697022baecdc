/** Which names say that their value is a secret: keys of objects, variables, headers, flags and parameters. */

/** A `likely` name, such as a bare `token`, is also an everyday variable, so its value must look the part. */
export type Secrecy = "certain" | "likely" | "none";

/** Every secret name ends in one of these, whatever its case. */
export const NAME_ENDINGS =
  "token|secrets?|key|key_base|password|passwd|passphrase|pass|pwd|authorization|auth|cookie|credentials?|signature|sig|pat";

const ENDING = new RegExp(`(?:${NAME_ENDINGS})$`, "i");

const KEY_KINDS =
  "api|access|secret|private|signing|encryption|master|account|auth|license|subscription|client|app|service|role|admin|session|deploy|ssh|hmac|jwt|shared|storage";

const CERTAIN = new RegExp(
  [
    "(?:password|passwd|passphrase|secret|secret_key_base|authorization|[a-z0-9]_?token)$",
    `(?:${KEY_KINDS})_?key$`,
    "(?:^|_)cookie$",
    "_(?:pwd|credentials?)$",
    "(?:db|database|smtp|mail|ftp|redis|mysql|pg|admin|user|root|ssh|key|store|auth)_?pass$",
    "(?:github|gh|gitlab|azure|devops)_pat$",
    "(?:^|_basic|_http|_proxy)_auth$",
    "(?:amz|goog)_signature$",
  ].join("|"),
);

const LIKELY = /^(?:token|secrets|credentials?|auth|pass|pwd|sig)$/;

/** Cursors, and the tokens of lexers and language models. */
const HARMLESS =
  /(?:^|_)(?:page|next|prev|previous|continuation|cancel|cancellation|first|last|current|start|end|stop|eos|bos|pad|unk|sep|per|max|input|output)_?token$|^(?:is|has|use|show|no)_|(?:^|_)(?:public|publishable)_/;

/** In the environment, any `VENDOR_KEY` is a secret unless it is a known kind of lookup key. */
const ENVIRONMENT_KEY =
  /^[A-Z][A-Z0-9_]*(?<!PRIMARY|FOREIGN|SORT|CACHE|PARTITION|PUBLIC|PUBLISHABLE|GPG)_(?:KEY|PASS|PAT|AUTH)$/;

/** Only the end of a name tells, which also bounds the work on a hostile one. */
export const LONGEST_NAME = 64;

export function secrecyOf(fullName: string): Secrecy {
  const name = fullName.slice(-LONGEST_NAME);
  // The shell's PWD is the working directory.
  if (!ENDING.test(name) || name === "PWD") return "none";
  const words = name
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .replace(/[-. ]/g, "_")
    .toLowerCase();
  if (HARMLESS.test(words)) return "none";
  if (CERTAIN.test(words)) return "certain";
  const last = words.slice(words.lastIndexOf("_") + 1);
  return LIKELY.test(words) || last === "token" || ENVIRONMENT_KEY.test(name) ? "likely" : "none";
}

/** Private keys, whole or in part, and secrets inside base64. */
import { BREAK, LINE_START, MARGIN } from "./lines.ts";
import { groupAt, matchAt, type Rule, type Span, skip } from "./span.ts";

const LABEL = "[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----";
const HEADER = new RegExp(`-BEGIN ${LABEL}`, "y");
const OWN_FOOTER = new RegExp(`-----END ${LABEL}`, "y");
const FOOTER = new RegExp(`${OWN_FOOTER.source}|(?=-----BEGIN )`, "g");
/** Code that only names the header closes its string, or its pattern, at once. */
const MENTION = new RegExp(
  String.raw`["'\x60/](?![\s"'\x60+,\\]{0,64}(?:${MARGIN}["']?\+?)?[A-Za-z0-9+/]{32})`,
  "y",
);

const DIGIT = "[A-Za-z0-9+/]";
const RUN = new RegExp(`${DIGIT}*={0,2}`, "y");
/** Between two lines of base64, which may each be a string of some program. */
const SEAM = String.raw`(?:\\n)?["']?(?:,| ?\+)?${BREAK}${MARGIN}["']?`;
const NEXT_LINE = new RegExp(
  String.raw`(?<=${DIGIT}{40})${SEAM}(?=${DIGIT}{40}|(?:${DIGIT}{4}){0,9}${DIGIT}{2}[\w+/=]{2}(?:$|[\r\n"'\\]))`,
  "y",
);
const EARLIER_LINE = new RegExp(
  `(?<=(?:(?<!${DIGIT}|\\\\)|(?<=\\\\n))(${DIGIT}{40,128}={0,2})${SEAM})`,
  "dy",
);
const LAST_LINE = new RegExp(
  `(?<=${LINE_START}${MARGIN}["']?(?<!\\\\)(=?${DIGIT}{1,128}={0,2})${SEAM})`,
  "dy",
);

/** Where base64 ends, however many lines it is wrapped over. */
function endOfBase64(text: string, from: number): number {
  let end = skip(RUN, text, from);
  while (matchAt(NEXT_LINE, text, end)) end = skip(RUN, text, NEXT_LINE.lastIndex);
  return end;
}

/** A key with no footer was cut short by someone else, so all that follows it goes. */
const fromHeader: Rule = {
  cues: ["-BEGIN"],
  find(text, at): Span | undefined {
    const body = skip(HEADER, text, at);
    if (body === at || matchAt(MENTION, text, body)) return undefined;
    const footer = matchAt(FOOTER, text, body);
    return {
      start: text.endsWith("----", at) ? at - 4 : at,
      end: footer ? footer.index + footer[0].length : text.length,
    };
  },
};

/** The end of a key, as `tail` or a diff shows it. */
const fromFooter: Rule = {
  cues: ["--END"],
  find(text, cue): Span | undefined {
    const at = cue - 3;
    const end = skip(OWN_FOOTER, text, at);
    if (end === at) return undefined;
    let first = groupAt(EARLIER_LINE, text, at) ?? groupAt(LAST_LINE, text, at);
    for (let line = first; line; line = groupAt(EARLIER_LINE, text, line.start)) first = line;
    return first && { start: first.start, end };
  },
};

/** A key with neither edge. It starts where the match of `opening` ends. */
function fromOpening(cues: readonly string[], opening: string): Rule {
  const pattern = new RegExp(opening, "y");
  const base64From = (text: string, start: number): Span => ({ start, end: endOfBase64(text, start) });
  return {
    cues,
    find: (text, at) => (matchAt(pattern, text, at) ? base64From(text, pattern.lastIndex) : undefined),
  };
}

export const KEY_RULES: readonly Rule[] = [
  fromHeader,
  fromFooter,
  // PuTTY's format
  fromOpening(["Private-Lines"], String.raw`Private-Lines: \d{1,4}${BREAK}${MARGIN}(?=${DIGIT}{20})`),
  // The fixed bytes that open RSA in PKCS #1 and #8, elliptic curves in PKCS #8 and SEC 1, Ed25519, and OpenSSH
  fromOpening(["MII"], `(?=MII${DIGIT}{3}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS))`),
  fromOpening(["MIG", "MHcC"], `(?=MIG${DIGIT}AgEAMB[AM]GByqGSM49|MHcCAQEEI${DIGIT}{32})`),
  fromOpening(["MC4C", "b3Bl"], "(?=MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE)"),
];

/** Shorter base64 is not decoded. */
export const LONG_RUN = 32;
/** Reads back to the start of a run, less an escaped line break and a diff's mark. */
const RUN_START = new RegExp(
  String.raw`(?<=(?:\\n|(?<!${DIGIT}|\\)(?:\+|(?!\+)))(${DIGIT}{0,${LONG_RUN}}))`,
  "dy",
);
/** In the base64 of text, every fourth digit is one of these. A line that continues another is no start. */
const ENCODED_TEXT = new RegExp(String.raw`(?=(?:[C-Za-f]${DIGIT}{3}){8})(?<!${DIGIT}{40}${SEAM}\+?)`, "y");
const SEAMS = new RegExp(SEAM, "g");

function decode(base64: string): string {
  return Buffer.from(base64, "base64").toString("latin1");
}

/** The base64 around `at`, if it encodes a text which `isSecret`. */
export function encodedSecret(
  text: string,
  at: number,
  isSecret: (decoded: string) => boolean,
): Span | undefined {
  const start = groupAt(RUN_START, text, at)?.start;
  if (start === undefined || !matchAt(ENCODED_TEXT, text, start)) return undefined;
  if (!/^[\t-~]*$/.test(decode(text.slice(start, start + LONG_RUN)))) return undefined;
  const end = endOfBase64(text, start);
  return isSecret(decode(text.slice(start, end).replace(SEAMS, ""))) ? { start, end } : undefined;
}

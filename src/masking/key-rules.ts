/** Private keys, whole or in part, and secrets inside base64. */
import { BREAK, LINE_START, MARGIN } from "./lines.ts";
import { groupAt, matchAt, type Rule, type Span, skip } from "./span.ts";

const LABEL = "[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----";
const HEADER = new RegExp(`-BEGIN ${LABEL}`, "y");
const FOOTER = new RegExp(`-----END ${LABEL}|(?=-----BEGIN )`, "g");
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
  cue: "-",
  context: "(?=BEGIN )",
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
  cue: "-",
  context: `(?=----END ${LABEL})`,
  find(text, at): Span | undefined {
    let first = groupAt(EARLIER_LINE, text, at) ?? groupAt(LAST_LINE, text, at);
    for (let line = first; line; line = groupAt(EARLIER_LINE, text, line.start)) first = line;
    return first && { start: first.start, end: at + (matchAt(FOOTER, text, at)?.[0].length ?? 0) };
  },
};

/** A key with neither edge, known by the fixed bytes that open its format. The cue is at `offset` in them. */
function fromOpening(before: string, cue: string, after: string): Rule {
  return {
    cue,
    context: `(?=${after})(?<=${before}.)`,
    find: (text, at) => ({ start: at - before.length, end: endOfBase64(text, at) }),
  };
}

/** PuTTY's format */
const puttyLines: Rule = {
  cue: "-",
  context: String.raw`(?=Lines: \d)(?<=Private-)`,
  find(text, at): Span {
    const start = skip(PUTTY_COUNT, text, at);
    return { start, end: start === at ? at : endOfBase64(text, start) };
  },
};
const PUTTY_COUNT = new RegExp(String.raw`-Lines: \d{1,4}${BREAK}${MARGIN}(?=${DIGIT}{20})`, "y");

export const KEY_RULES: readonly Rule[] = [
  fromHeader,
  fromFooter,
  puttyLines,
  // RSA in PKCS #1 and #8, elliptic curves in PKCS #8 and SEC 1, Ed25519, and OpenSSH
  fromOpening("M", "I", `I${DIGIT}{3}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)|G${DIGIT}AgEAMB[AM]GByqGSM49`),
  fromOpening("MHcCAQEE", "I", `${DIGIT}{32}`),
  fromOpening("MC4CAQAw", "B", "QYDK2V"),
  fromOpening("b3", "B", "lbnNzaC1rZXktdjE"),
];

/** Rare in source code, yet text in base64 nearly always has one near its start. */
const ENCODED_CUES = "BCGIJVXZ9";
/** Reads back from the first cue in base64 to its start. A line that continues another is no start. */
const ENCODED_START = String.raw`(?<=(?<!${DIGIT}{40}${SEAM}\+?)(?:(?<![A-Za-z0-9+/\\])\+?|\\n)(?=${DIGIT}{32})((?:(?![${ENCODED_CUES}+])${DIGIT}){0,24}).)`;
const LEAD = new RegExp(ENCODED_START, "y");
const SEAMS = new RegExp(SEAM, "g");

function decode(base64: string): string {
  return Buffer.from(base64, "base64").toString("latin1");
}

/** Base64 that encodes a text which `isSecret`. */
export function encodedRule(isSecret: (decoded: string) => boolean): Rule {
  return {
    cue: ENCODED_CUES,
    // Characters at fixed places are tested far faster than a loop.
    context: `(?=${DIGIT.repeat(7)})${ENCODED_START}`,
    find(text, at): Span | undefined {
      const start = at - (matchAt(LEAD, text, at + 1)?.[1]?.length ?? 0);
      if (!/^[\t-~]*$/.test(decode(text.slice(start, start + 32)))) return undefined;
      const end = endOfBase64(text, start);
      return isSecret(decode(text.slice(start, end).replace(SEAMS, ""))) ? { start, end } : undefined;
    },
  };
}

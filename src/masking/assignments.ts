/** A secret straight after its name: in variables, JSON, YAML, headers, flags, query strings and calls. */
import { GAP, MARGIN, QUOTE } from "./lines.ts";
import type { Name, Syntax } from "./secret-names.ts";
import { matchAt, type Span, skip } from "./span.ts";
import { elementText, valueAt } from "./values.ts";

/** What may stand between a name and its sign: a quote, a declared type, or the number in `Unseal Key 1`. */
const CLOSER = String.raw`(?:${QUOTE}\]?|\[\d{0,4}\]| string(?= =)| \d(?=:))?`;

/** A formatter moves a long string to the next line. */
const SIGN = new RegExp(
  String.raw`(${CLOSER})([ \t]{0,32})(:=|\?=|=>|=(?![=~])|:(?!:))[ \t]{0,32}(?:\r?\n${MARGIN}(?<=\s)(?="[^"\n]{1,512}"(?!\s?:)))?`,
  "y",
);
const ANNOTATION = /(?:str|string|String|&str) = /y;

function assigned(text: string, { name, start, end, secrecy: own }: Name): Span | undefined {
  const [whole, closer, gap, sign] = matchAt(SIGN, text, end) ?? [];
  if (whole === undefined) return undefined;
  const at = end + whole.length;
  const lead = text.slice(Math.max(0, start - 8), start);
  const isTight = gap === "" && whole.endsWith("=") && sign === "=";
  const isParameter = isTight && /[?&]$/.test(lead);
  const secrecy = isParameter && /^(?:key|signature)$/i.test(name) ? "likely" : own;
  if (secrecy === "none") return undefined;
  // A path before a message (`/etc/passwd: denied`), or a branch of a conditional.
  if (sign === ":" && /(?:\w\/|\? ["']?|case ["']?)$/.test(lead)) return undefined;
  // The quote after `"password="` closes a string rather than opening one.
  if (closer === "" && /^["'`][\s,;)+]/.test(text.slice(at, at + 2))) return undefined;
  const loose = /\b(?:const|let|var|val) $/.test(lead) ? "declaration" : sign === ":" ? "colon" : "spaced";
  const form = isParameter ? "parameter" : isTight && loose !== "declaration" ? "tight" : loose;
  return valueAt(text, skip(ANNOTATION, text, at), { name, secrecy, form });
}

/** A syntax that leaves no doubt, once `before` is seen to end at the name. The value follows `between`. */
function unsigned(before: string, between: string): Syntax {
  const lead = new RegExp(`(?<=${before})`, "iy");
  const gap = new RegExp(between, "iy");
  return {
    follows: between,
    find(text, { name, start, end, secrecy }): Span | undefined {
      const at = skip(gap, text, end);
      if (at === end || !matchAt(lead, text, start)) return undefined;
      return valueAt(text, at, { name, secrecy, form: "tight" });
    },
  };
}

const TAG_END = /(?: [^<>\n]{1,128})?(?<!\/)>/y;

const element: Syntax = {
  follows: String.raw`>| [\w:]{1,32}=["\\]`,
  find(text, { start, end, secrecy }): Span | undefined {
    const isTag = /<(?:\w{1,8}:)?$/.test(text.slice(Math.max(0, start - 10), start));
    return isTag && matchAt(TAG_END, text, end) ? elementText(text, TAG_END.lastIndex, secrecy) : undefined;
  },
};

export const NEXT_ARGUMENT = `${QUOTE},${GAP}(?:default ?[=:] ?)?`;
const SETTER = String.raw`(?:define|(?:set|put|get)_?(?:env|default|Property|(?:Request)?Header|EnvironmentVariable)|(?:env|environ|ENV|config|headers)(?:\.(?:get|set|put|fetch|add|append))?)`;

export const ASSIGNMENTS: readonly Syntax[] = [
  // Source code is full of these signs, so the commonest code is passed over at once.
  { follows: String.raw`${CLOSER}[ \t]{0,32}\??[=:](?!=| await | new |\d+:)`, find: assigned },
  element,
  // A flag, also in a list of arguments
  unsigned(
    String.raw`(?=--)|\s(?=-[a-z]*pass)`,
    `(?<=-[\\w-]{2,48})(?: {1,8}|${QUOTE}, ?(?=${QUOTE}))(?!["']?[-<])`,
  ),
  // Dockerfiles, shells, and settings changed by a command
  unsigned(
    String.raw`(?:ENV|setx?|setenv|set -[gxU]{1,3}) (?=[A-Za-z]{1,16}_)|(?:config(?:ure)?|secrets) (?:set |--global )(?:[\w/.]{1,64}:)?`,
    String.raw`(?<=(?:env|setx?|-[gxU]{1,3}|global) \S{3,96}) (?![-<])`,
  ),
  unsigned(String.raw`nmcli [^\n]{1,128} `, "(?<=password|psk) "),
  // SQL
  unsigned("(?=PASSWORD)", String.raw`(?<=password)(?: (?=\\?'[^\s',;)])|\((?='))`),
  // A `.netrc` file, on one line or several
  unsigned(
    String.raw`(?:machine \S{1,128}|default)(?:\s|\\n)${GAP}(?:login \S{1,128}(?:\s|\\n)${GAP})?(?<!default )(?=password )|machine \S{1,128} login \S{1,128} `,
    "(?<=password) {1,8}",
  ),
  // `define("DB_PASSWORD", "…")`, and a default for a variable of the environment
  unsigned(String.raw`${SETTER}\(${GAP}${QUOTE}`, `${NEXT_ARGUMENT}(?=${QUOTE})`),
];

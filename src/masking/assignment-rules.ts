/** Secrets that the name before them gives away: variables, JSON, YAML, headers, flags and query strings. */
import { LONGEST_NAME, NAME_ENDING, ROUGH_ENDING, type Secrecy, secrecyOf } from "./secret-names.ts";
import { anyCase, matchAt, type Rule, type Span, skip } from "./span.ts";

const ENDING = anyCase(NAME_ENDING);
const CLOSER = String.raw`(?:\\{0,7}["']\]?)?`;

/** Reads backwards from the sign: the name, its closing quote and the gap. */
const NAME = new RegExp(String.raw`(?<=([\w.-]{1,${LONGEST_NAME}})(${CLOSER})([ \t]{0,32}))[=:]`, "y");
/** A formatter moves a long string to the next line. */
const SIGN = /(?::=|=>|=(?![=~])|:(?!:))[ \t]{0,32}(?:\r?\n[ \t]{1,32}(?="[^"\n]{1,512}"(?!\s?:)))?/y;
const ANNOTATION = /(?:str|string|String|&str) = /y;
const QUOTE = /[bru]?(\\{0,7}["'`])/y;
const SCHEME = /(?:Bearer|Basic|Token|Digest|Negotiate|Bot|ApiKey) {1,8}/iy;
const BLOCK = /[|>][+-]?\r?\n( {1,64})/y;
const LINE = /[^\r\n]*/y;

/** Bare values are judged by their start, so that a long one is only read when it is masked. */
const WORD_START = /[^\s"'`\\]{1,128}/y;
const WORD = /[^\s"'`\\]*(?:\\[^\snrt"'`\\][^\s"'`\\]*){0,16}/y;
const PARAMETER = /[^\s"'`\\&#]*/y;
/** In a form body or a connection string. */
const NEXT_FIELD = /[&;][A-Za-z_]{4,32}=/;
const HEADER = /[^\r\n"'`\\]*/y;
const LINE_END = /[ \t]{0,32}(?:$|[\r\n"'`#]|\\[nr"])/y;

/** A pointer to a secret, or a blank left for one. */
const REFERENCE =
  /^(?:\$[{(]|\$[A-Z_]+$|\$[a-z_]+$|\{\{|\{\w{0,64}\}|<[\w -]{1,64}>|%\w{1,64}%|%s$|\*+$|\.\.\.|\[masked\]$|\[cut)/;
const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|await|new|yield|async|function|typeof|return|string|str|number|int|bool|boolean|bytes|any|unknown|required|optional|SecretStr)(?:$|[,;)|[\]}>])/i;
/** A call, an index, a generic type, a member of a well-known object, or an opening bracket. */
const EXPRESSION =
  /^(?:[!&*]?[A-Za-z_$][A-Za-z_$.:?]*(?:\d{1,3}(?:\.[A-Za-z_.]+)?)?[([<]|(?:this|self|process|os|env|config|settings|args|options|opts|req|request|props|params|var)\??\.|[([{]|[^\w]{1,3}$)/;
const IDENTIFIER = /^[A-Za-z_$][A-Za-z_$.?]*$/;
const VARIABLE = /^[a-z]+[._][A-Za-z._]+$/;

interface Named {
  readonly name: string;
  readonly secrecy: Secrecy;
  /** `tight` is `NAME=value` or a flag. Settings and source code share the `spaced` and `colon` forms. */
  readonly form: "tight" | "parameter" | "spaced" | "colon" | "declaration";
}

function quotedValue(text: string, start: number, quote: string): Span | undefined {
  const opened = skip(SCHEME, text, start);
  const mark = quote.at(-1);
  let end = opened;
  for (let slashes = 0; end < text.length && text[end] !== "\n"; end++) {
    // Each level of JSON inside JSON doubles the backslashes before a quote.
    if (text[end] === mark && slashes % (2 * quote.length) === quote.length - 1) {
      end -= quote.length - 1;
      break;
    }
    slashes = text[end] === "\\" ? slashes + 1 : 0;
  }
  return end > opened && !REFERENCE.test(text.slice(opened, end)) ? { start: opened, end } : undefined;
}

function blockValue(text: string, start: number, indent: string): Span {
  let end = skip(LINE, text, start);
  for (let next = end; ; end = skip(LINE, text, next)) {
    next = end + (text[end] === "\r" ? 2 : 1);
    if (!text.startsWith(indent, next)) return { start, end };
  }
}

/** Whether a bare word after a secret's name reads as source code or prose, rather than as the secret. */
function isCode(word: string, { name, secrecy, form }: Named, endsLine: boolean): boolean {
  if (form === "declaration" || KEYWORD.test(word)) return true;
  if (form === "parameter") return !/\w/.test(word);
  // A password in an environment file may hold brackets, so only a plain call or look-up is code.
  if (form === "tight" && name === name.toUpperCase()) return /^[\w.]*(?:[([]|\(\)[,;)]*)$/.test(word);
  // Code that opens a bracket in mid-word also closes it, or goes on to a string or another argument.
  if (EXPRESSION.test(word) && !(form === "tight" && /[([<]\w*\d\w*$/.test(word))) return true;
  const bare = word.replace(/[,;)}\]]+$/, "");
  if (IDENTIFIER.test(bare)) {
    if (form === "tight") return bare === name || /[,)]$/.test(word);
    const isCopy =
      form === "spaced" && (name.endsWith(bare) || /^(?:self|this)\./.test(name) || VARIABLE.test(bare));
    return isCopy || bare !== word || !endsLine || (secrecy === "likely" && word.length < 16);
  }
  if (form === "tight") return false;
  if (/^[\d.]{1,5}$/.test(bare)) return bare.length < 4 || secrecy === "likely";
  return !endsLine && !/\d/.test(word);
}

function valueAt(text: string, at: number, named: Named): Span | undefined {
  const quote = matchAt(QUOTE, text, at);
  if (quote?.[1]) {
    const span = quotedValue(text, at + quote[0].length, quote[1]);
    if (!span || named.secrecy === "certain" || named.form !== "spaced") return span;
    // As in `token = "("` or `ERROR_KEY = "error"`.
    return /^(?:.{1,5}|[A-Za-z]{1,10})$/.test(text.slice(span.start, span.end)) ? undefined : span;
  }
  const block = matchAt(BLOCK, text, at);
  if (block?.[1]) return blockValue(text, at + block[0].length, block[1]);

  const start = skip(SCHEME, text, at);
  const word = matchAt(WORD_START, text, start)?.[0];
  if (word === undefined || REFERENCE.test(word)) return undefined;
  if (/cookie$/i.test(named.name) && /^[\w.-]+=/.test(word)) return { start, end: skip(HEADER, text, start) };
  const endsLine = matchAt(LINE_END, text, start + word.length) !== null;
  if (start === at && isCode(word, named, endsLine)) return undefined;
  const nextField = named.form === "tight" ? word.search(NEXT_FIELD) : -1;
  if (nextField > 0) return { start, end: start + nextField };
  const end = skip(named.form === "parameter" ? PARAMETER : WORD, text, start);
  return { start, end: end > start + 1 && ",;".includes(text.charAt(end - 1)) ? end - 1 : end };
}

const assignment: Rule = {
  cue: "=:",
  // Source code is full of these signs, so the cheapest tests come first.
  context: String.raw`(?!=| await | new )(?<=${ROUGH_ENDING}["'\\\] \t]*.)(?<=${ENDING}${CLOSER}[ \t]{0,32}.)`,
  find(text, at): Span | undefined {
    const found = matchAt(NAME, text, at);
    const afterSign = skip(SIGN, text, at);
    if (!found || afterSign === at) return undefined;
    const [, name = "", closer = "", gap = ""] = found;
    const nameStart = at - gap.length - closer.length - name.length;
    const lead = text.slice(Math.max(0, nameStart - 8), nameStart);
    const isTight = text[at] === "=" && gap === "" && afterSign === at + 1;
    const isParameter = isTight && /[?&]$/.test(lead);
    const secrecy =
      isParameter && /^(?:key|signature)$/i.test(name) ? "likely" : secrecyOf(name.replace(/^-+/, ""));
    if (secrecy === "none") return undefined;
    // A path before a message (`/etc/passwd: denied`), or a branch of a conditional.
    if (text[at] === ":" && /(?:\w\/|\? ["']?|case ["']?)$/.test(lead)) return undefined;
    // The quote after `"password="` closes a string rather than opening one.
    if (
      closer === "" &&
      /["'`]/.test(text.charAt(afterSign)) &&
      /[\s,;)+]/.test(text.charAt(afterSign + 1))
    ) {
      return undefined;
    }
    const loose = /\b(?:const|let|var|val) $/.test(lead)
      ? "declaration"
      : text[at] === ":"
        ? "colon"
        : "spaced";
    const form = isParameter ? "parameter" : isTight && loose !== "declaration" ? "tight" : loose;
    return valueAt(text, skip(ANNOTATION, text, afterSign), { name, secrecy, form });
  },
};

/** A rule for a name and a value with no sign between them. The pattern captures the name and ends at the value. */
function unsigned(cue: string, context: string, pattern: RegExp): Rule {
  return {
    cue,
    context,
    find(text, at): Span | undefined {
      const [whole = "", name = ""] = matchAt(pattern, text, at) ?? [];
      const secrecy = secrecyOf(name);
      return secrecy === "none"
        ? undefined
        : valueAt(text, at + whole.length, { name, secrecy, form: "tight" });
    },
  };
}

const UNSIGNED_RULES = [
  unsigned("-", String.raw`(?=-[\w-]{0,32}${ENDING} )`, /--([\w-]+) {1,8}(?![-<])/y),
  // Dockerfiles, `aws configure set` and `setx`
  unsigned("_", "(?<=(?:ENV|set|setx) [A-Za-z]{1,16}_)", /(?<= (?=(\w{1,64}) )[A-Za-z]{1,16})\w{1,64} /y),
  // SQL
  unsigned("W", "(?=ORD ')", /(?<=(?=(PASSWORD))PASS)WORD /y),
  // The `name` and `value` pairs of Kubernetes and HAR
  unsigned(":", '(?<=value"?:)', /(?<=name"?: ?"?([\w-]{1,64})"?,?\s{0,40}"?value"?): ?/y),
];

const ELEMENT = /(?<=<([\w.-]{1,64}))>([^<\n]{1,1024})<\//y;

const element: Rule = {
  cue: ">",
  context: `(?<=${ROUGH_ENDING}>)(?<=${ENDING}>)`,
  find(text, at): Span | undefined {
    const [, name, value] = matchAt(ELEMENT, text, at) ?? [];
    if (name === undefined || value === undefined) return undefined;
    const isSecret = secrecyOf(name) !== "none" && !REFERENCE.test(value);
    return isSecret ? { start: at + 1, end: at + 1 + value.length } : undefined;
  },
};

export const ASSIGNMENT_RULES: readonly Rule[] = [assignment, element, ...UNSIGNED_RULES];

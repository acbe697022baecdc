/** Reads the value that follows a secret's name, and tells it from source code and prose. */
import { GAP, GUTTER } from "./lines.ts";
import { looksGenerated, REFERENCE } from "./looks.ts";
import { isTelling, looksThePart, type Secrecy } from "./secret-names.ts";
import { groupAt, matchAt, type Span, skip, textOf } from "./span.ts";

const OPENING = /[bruN]?(?:(?:\\?"){2}(?=\\?"\S)|''(?='\S))?(\\{0,7}["'`])/y;
const SCHEME = /(?:Bearer|Basic|Token|Digest|Negotiate|Bot|ApiKey) {1,8}/iy;
const BLOCK = new RegExp(String.raw`[|>][+-]?\r?\n${GUTTER}( {1,64})`, "y");
const BLOCK_LINE = new RegExp(String.raw`\r?\n${GUTTER}( {1,64})`, "y");
const HEREDOC = /<<[-~]?(\w{1,16})\r?\n(?=([^\n]{1,256}(?:\n[^\n]{0,256}){0,64}?)\n[^\n]{0,32}\1\b)/dy;
const LINE = /[^\r\n]*/y;

/** Bare values are judged by their start, so that a long one is only read when it is masked. */
const WORD_START = /[^\s"'`\\]{1,128}/y;
const WORD = /[^\s"'`\\]*(?:\\[^\snrt"'`\\][^\s"'`\\]*){0,16}/y;
const PARAMETER = /[^\s"'`\\&#]*/y;
/** In a form body or a connection string. */
const NEXT_FIELD = /[&;][A-Za-z_]{4,32}=/;
const HEADER = /[^\r\n"'`\\]*/y;
const LINE_END = /[ \t]{0,32}(?:$|[\r\n"'`#]|\\[nr"])/y;

const VALUE_START =
  /(?:[bru]?(\\{0,7}["'`])|[|>][+-]?\r?\n[\d\s→+]{1,64})?(?:Bearer |Basic )?([^\s"'`\\<]{1,128})/y;
/** In the environment, words alone will do for a password. */
const SETTING = /^(?:[A-Z\d]+_)*(?:PASSWORD|PASSWD|SECRET|TOKEN|API_KEY)_[A-Z\d_]+=[a-z][a-zA-Z-]{9,}$/;

const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|await|new|yield|async|function|typeof|return|string|str|number|int|bool|boolean|bytes|any|unknown|required|optional|SecretStr)(?:$|[,;)|[\]}>])/i;
/** A call, an index, a generic type, a member of a well-known object, or an opening bracket. */
const EXPRESSION =
  /^(?:[!&*]?[A-Za-z_$][A-Za-z_$.:?]*(?:\d{1,3}(?:\.[A-Za-z_.]+)?)?[([<]|(?:this|self|process|os|env|config|settings|args|options|opts|req|request|props|params|var)\??\.|[([{]|[^\w]{1,3}$)/;
const IDENTIFIER = /^[A-Za-z_$][A-Za-z_$.?]*$/;
const VARIABLE = /^[a-z]+[._][A-Za-z._]+$/;

export interface Named {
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

function blockValue(text: string, start: number, indent: number): Span {
  for (let end = skip(LINE, text, start); ; end = skip(LINE, text, skip(BLOCK_LINE, text, end))) {
    if ((matchAt(BLOCK_LINE, text, end)?.[1]?.length ?? 0) < indent) return { start, end };
  }
}

/** Random text that happens to hold a bracket. */
function isScrambled(word: string): boolean {
  return !/[.,;]|[([{]$/.test(word) && looksGenerated(word);
}

/** Whether a bare word after a secret's name reads as source code or prose, rather than as the secret. */
function isCode(word: string, { name, secrecy, form }: Named, endsLine: boolean): boolean {
  if (form === "declaration" || KEYWORD.test(word)) return true;
  if (form === "parameter") return !/\w/.test(word);
  // A password in an environment file may hold brackets, so only a plain call or look-up is code.
  if (form === "tight" && name === name.toUpperCase()) return /^[\w.]*(?:[([]|\(\)[,;)]*)$/.test(word);
  // Code that opens a bracket in mid-word also closes it, or goes on to a string or another argument.
  if (EXPRESSION.test(word)) {
    const isOpen = form === "tight" || (endsLine && !/[)\]>]|[,;([{]$/.test(word));
    if (!isOpen || !/[([<]\w*\d[\w!@#$%^&*+=-]*$/.test(word)) return !(endsLine && isScrambled(word));
  }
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

function anyValue(text: string, at: number, named: Named): Span | undefined {
  const quote = matchAt(OPENING, text, at);
  if (quote?.[1]) {
    const span = quotedValue(text, at + quote[0].length, quote[1]);
    if (!span || named.secrecy === "certain" || named.form !== "spaced") return span;
    // As in `token = "("` or `ERROR_KEY = "error"`.
    return /^(?:.{1,5}|[A-Za-z]{1,10})$/.test(text.slice(span.start, span.end)) ? undefined : span;
  }
  const block = matchAt(BLOCK, text, at);
  if (block?.[1]) return blockValue(text, at + block[0].length, block[1].length);
  const heredoc = matchAt(HEREDOC, text, at)?.indices?.[2];
  if (heredoc) return { start: heredoc[0], end: heredoc[1] };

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

const ELEMENT_TEXT = new RegExp(
  String.raw`${GAP}(?:<!\[CDATA\[)?([^<\s][^<\n]{0,1023}?)(?:\]\]>)?${GAP}</`,
  "dy",
);

/** The text of the XML element that opens at `at`, if it is a secret. */
export function elementText(text: string, at: number, secrecy: Secrecy): Span | undefined {
  const span = groupAt(ELEMENT_TEXT, text, at);
  const value = span && textOf(text, span);
  return value && (isTelling(secrecy) ? !REFERENCE.test(value) : looksThePart(value, secrecy))
    ? span
    : undefined;
}

/** The value that starts at `at`, if it is a secret given its name. */
export function valueAt(text: string, at: number, named: Named): Span | undefined {
  if (isTelling(named.secrecy)) return anyValue(text, at, named);
  // The start is judged first, so that a long value is only read when it is masked.
  const [, quote, start = ""] = matchAt(VALUE_START, text, at) ?? [];
  const isBare = quote === undefined;
  const isSetting =
    named.secrecy === "possible" && named.form === "tight" && SETTING.test(`${named.name}=${start}`);
  const isInDoubt =
    isBare && named.form !== "tight" && (/[.([<]|[,;]$/.test(start) || !looksGenerated(start));
  return isSetting || (!isInDoubt && looksThePart(start, named.secrecy))
    ? anyValue(text, at, named)
    : undefined;
}

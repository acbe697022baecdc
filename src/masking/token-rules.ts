/** Secrets that their own shape gives away. */
import { groupAt, matchAt, type Rule, type Span, skip } from "./span.ts";

/** A short prefix must start a word, or follow an escape such as `\n`, `%20` or a terminal's colour. */
const WORD_START = String.raw`(?<=^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\[[\d;]{0,12}m)`;
/** Issued tokens are random, so they are not lowercase words such as `sk-learn-model-selection`. */
const RANDOM = String.raw`(?=[\w-]{16})(?=[\w-]{0,40}(?:[A-Z0-9]|[a-z]{16}))`;
const PLAIN = /[\w-]*/y;
const DOTTED = /[\w.-]*[\w-]/y;

/** A token that is `before`, the cue, and at least `after`, and that runs on for as long as `rest` matches. */
function token(before: string, cue: string, after: string, rest: RegExp = PLAIN): Rule {
  const prefix = new RegExp(`(?<=(${before}))`, "y");
  return {
    cue,
    context: `(?<=(?:${before}).)(?=${after})`,
    find: (text, at): Span => ({
      start: at - (matchAt(prefix, text, at)?.[1]?.length ?? 0),
      end: skip(rest, text, at + 1),
    }),
  };
}

/** A secret that is the first group of a pattern which starts at the cue. */
function group(cue: string, context: string, secret: RegExp): Rule {
  return { cue, context, find: (text, at) => groupAt(secret, text, at) };
}

export const TOKEN_RULES: readonly Rule[] = [
  // OpenAI, Anthropic, OpenRouter, DeepSeek, xAI, GitLab, Slack, PyPI, Perplexity, NVIDIA, Google, Tavily, age
  token(
    `${WORD_START}(?:sk|xai|xapp|gl(?:rt|dt|ptt|cbt))|sk-(?:ant|proj)|glpat|xox[abeoprs]|pypi|pplx|nvapi|GOCSPX|tvly|AGE-SECRET-KEY`,
    "-",
    RANDOM,
  ),
  // Hugging Face, Groq, Replicate, Supabase, Notion, npm, GitHub, Stripe, Shopify, DigitalOcean, Linear, Grafana
  token(
    `${WORD_START}(?:hf|gsk|r8|sbp|ntn|npm)|gh[pousr]|whsec|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|glsa`,
    "_",
    "[A-Za-z0-9]{20}",
  ),
  // Stripe, GitHub, Docker, Supabase, LangSmith
  token(`${WORD_START}[sr]k_(?:live|test)|github_pat|dckr_pat|sb_secret|lsv2_(?:pt|sk)`, "_", RANDOM),
  // AWS
  token(`AK|${WORD_START}AS`, "I", "A[A-Z0-9]{16}"),
  // Google's keys and OAuth tokens
  token(`${WORD_START}A`, "I", String.raw`za[\w-]{30}`),
  token(`${WORD_START}ya2`, "9", String.raw`\.${RANDOM}`, DOTTED),
  token(`${WORD_START}1`, "/", String.raw`/0[\w-]{40}`, /\/[\w-]*/y),
  // SendGrid, Vault
  token(`${WORD_START}S`, "G", String.raw`\.${RANDOM}[\w-]{16,32}\.`, DOTTED),
  token(String.raw`${WORD_START}hv[sb]\.`, "C", RANDOM),
  // JSON Web Tokens
  token(`${WORD_START}ey`, "J", String.raw`[\w-]{8,512}\.[\w-]{2}`, DOTTED),
  // A password in a URL, which may itself hold an `@` or a `/`. The user's name stays.
  group(
    ":",
    "(?=//)",
    /:\/\/[^\s/:"'<>[]{0,256}:(?!\$\{|\$[A-Z_]+@|\{|\d{1,5}[/?#,])([^\s/"<>]{1,1024}|[^\s:@"<>]{1,128})@/dy,
  ),
  // A token in the place of the user's name
  group(":", "(?=//)", /:\/\/(?=[\w-]{0,40}\d)([\w-]{20,256})(?::|:x-oauth-basic|:\[masked\])?@/dy),
  // Webhooks of Slack and Discord
  group(
    ":",
    "(?=//)",
    /:\/\/(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/(?=[\w/-]{16})([\w/-]*)/dy,
  ),
  // After `Bearer`, anything but a word of prose
  group(
    "Bb",
    "(?=earer |EARER )",
    /\w{6} {1,8}(?=[\w.~+/-]{0,40}(?:\d|[a-z][A-Z])|[\w.~+/-]{20})(?=[\w.~+/-]{8})([\w.~+/-]*=*)/dy,
  ),
  // After `Basic`, base64
  group(
    "B",
    "(?=asic )",
    /Basic (?=[A-Za-z0-9+/]{1,40}[0-9=]|(?:[a-z]{0,8}[A-Z]){4})(?![A-Z]{1,40}\b[^=])((?:[A-Za-z0-9+/]{4}){2,256}(?:[A-Za-z0-9+/]{2,3}={1,2})?)(?![\w-])/dy,
  ),
  // curl's `-u name:password`
  group(
    "-",
    "(?=u |-user[ =])",
    /(?<=\s)-(?:u|-user)[ =]["']?[\w.@-]{0,64}:(?![$/]|\d{1,5}\s)(?=[^\s"']{3})([^\s"']*)/dy,
  ),
  // A password in the connection string of Go's MySQL driver, or of Oracle's
  group("@", String.raw`(?=tcp6?\(|unix\()`, /(?<=[\w.-]:(?![$%{])([^\s:"'`]{1,128}))@/dy),
  group(":", "(?<=:thin:)", /:\w{1,64}\/(?![$%{])([^\s"'@]{1,128})@/dy),
  // The private part of a JSON Web Key
  group(":", `(?<="(?:[dkpq]|d[pq]|qi)":)`, /(?<="kty"[^{}]{1,2000}): ?"([\w-]{22,2048})"/dy),
  // Telegram's bots. The bot's number stays.
  group(":", String.raw`(?=AA[\w-]{30})(?<=\d{6}:)`, /:([\w-]*)/dy),
  // A line of PostgreSQL's password file, on its usual ports
  group(
    ":",
    String.raw`(?=[56]43\d:)`,
    /:\d{4}:(?:[\w.-]{1,64}|\*):(?:[\w.@-]{1,64}|\*):(?!\$[{A-Z]|<)((?:[^\s"'\\]|\\[:\\])+)/dy,
  ),
  // The password hashes of `shadow` and `htpasswd` files
  group(":", String.raw`(?=\$\w{1,8}\$)`, /:(\$(?:[156y]|2[abxy]|apr1|argon2id?)\$[\w$./=,+]{20,256})/dy),
];

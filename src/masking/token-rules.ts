/** Secrets that their own shape gives away. */
import { anyCase, matchAt, type Rule, type Span, skip } from "./span.ts";

/** A token starts a word, or follows an escape such as `\n` or `%20`. */
const BOUNDARY = String.raw`(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})`;

interface Vendors {
  /** The pattern of what precedes the cue. */
  readonly before: string;
  readonly cue: string;
  /** The pattern of the least that follows it. The token then runs on for as long as `rest` matches. */
  readonly after: string;
  readonly rest?: RegExp;
}

const DOTTED = /[\w.-]*[\w-]/y;
/** Issued tokens are random, so they are not lowercase words such as `sk-learn-model-selection`. */
const RANDOM = String.raw`(?=[\w-]{0,40}[A-Z0-9]|[a-z]{20})`;

const VENDORS: readonly Vendors[] = [
  // OpenAI, Anthropic, OpenRouter, DeepSeek, GitLab, Slack, PyPI, xAI, Perplexity, NVIDIA, Google OAuth, Tavily
  {
    before: "sk|gl(?:pat|rt|dt|ptt|cbt)|xox[abeoprs]|xapp|pypi|xai|pplx|nvapi|GOCSPX|tvly",
    cue: "-",
    after: String.raw`${RANDOM}[\w-]{16}`,
  },
  // GitHub, npm, Hugging Face, Groq, Replicate, Stripe, Shopify, DigitalOcean, Supabase, Linear, Notion, Grafana
  {
    before: "gh[pousr]|npm|hf|gsk|r8|whsec|shp(?:at|ca|pa|ss)|do[opr]_v1|sbp|lin_api|ntn|glsa",
    cue: "_",
    after: "[A-Za-z0-9]{20}",
  },
  // Stripe, GitHub, Docker, Supabase, LangSmith
  {
    before: "[sr]k_(?:live|test)|github_pat|dckr_pat|sb_secret|lsv2_(?:pt|sk)",
    cue: "_",
    after: String.raw`[\w-]{16}`,
  },
  // AWS
  { before: "A[KS]", cue: "I", after: "A[A-Z0-9]{16}(?![A-Za-z0-9])" },
  // Google
  { before: "A", cue: "I", after: String.raw`za[\w-]{30}` },
  // Google OAuth, Vault, SendGrid
  { before: "ya29|hv[sb]|SG", cue: "\\.", after: String.raw`${RANDOM}[\w-]{16}`, rest: DOTTED },
  // age
  { before: "AGE-SECRET-KEY", cue: "-", after: "1[A-Z0-9]{20}" },
  // JSON Web Tokens
  { before: "ey", cue: "J", after: String.raw`[\w-]{8,512}\.[\w-]{2}`, rest: DOTTED },
];

function vendorRule({ before, cue, after, rest = /[\w-]*/y }: Vendors): Rule {
  const prefix = new RegExp(`(?<=${BOUNDARY}(${before}))${cue}(?=${after})`, "y");
  return {
    cue: `${cue}(?<=${BOUNDARY}(?:${before})${cue})(?=${after})`,
    find(text, at): Span | undefined {
      const found = matchAt(prefix, text, at)?.[1];
      return found === undefined ? undefined : { start: at - found.length, end: skip(rest, text, at + 1) };
    },
  };
}

/** A rule whose secret is the first group of a pattern that starts at the cue. */
function groupRule(cue: string, secret: RegExp): Rule {
  return {
    cue,
    find(text, at): Span | undefined {
      const range = matchAt(secret, text, at)?.indices?.[1];
      return range && { start: range[0], end: range[1] };
    },
  };
}

const KEY_HEADER = /-BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----/y;
const KEY_FOOTER = /-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----|-----BEGIN /g;
/** Code that only names the header closes its string, or its pattern, at once. */
const KEY_MENTION = /["'`/](?![\s"'`+,\\n]{0,40}[A-Za-z0-9+/]{32})/y;

/** A key with no footer was cut short by someone else, so all that follows it goes. */
const privateKey: Rule = {
  cue: "-(?=BEGIN )",
  find(text, at): Span | undefined {
    const body = skip(KEY_HEADER, text, at);
    if (body === at || matchAt(KEY_MENTION, text, body)) return undefined;
    const start = at >= 4 && text.startsWith("----", at - 4) ? at - 4 : at;
    const footer = matchAt(KEY_FOOTER, text, body);
    if (!footer) return { start, end: text.length };
    return { start, end: footer.index + (footer[0].endsWith(" ") ? 0 : footer[0].length) };
  },
};

export const TOKEN_RULES: readonly Rule[] = [
  ...VENDORS.map(vendorRule),
  privateKey,
  // A password in a URL, which may itself hold an `@`. The user's name stays.
  groupRule(
    ":(?=//)",
    /:\/\/[^\s/:"'<>[]{0,256}:(?!\$\{|\$[A-Z_]+@|\{|\d{1,5}[/?#,])([^\s/"<>]{1,1024}|[^\s:@"<>]{1,128})@/dy,
  ),
  // A token in the place of the user's name
  groupRule(":(?=//)", /:\/\/(?=[\w-]{0,40}\d)([\w-]{20,256})@/dy),
  // Webhooks of Slack and Discord
  groupRule(
    ":(?=//)",
    /:\/\/(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/([\w/-]{16,})/dy,
  ),
  // After `Bearer` or `Basic`, anything but a word of prose
  groupRule(
    `${anyCase("r")}(?<=${anyCase("bearer")})(?= )`,
    /. {1,8}(?=[\w.~+/-]{0,40}(?:\d|[a-z][A-Z])|[\w.~+/-]{20})([\w.~+/-]{8,}=*)/dy,
  ),
  groupRule(
    "B(?=asic )",
    /Basic (?=[A-Za-z0-9+/]{1,40}[0-9=]|(?:[a-z]{0,8}[A-Z]){4})(?![A-Z]+\b[^=])((?:[A-Za-z0-9+/]{4}){2,256}(?:[A-Za-z0-9+/]{2,3}={1,2})?)(?![\w-])/dy,
  ),
  // curl's `-u name:password`
  groupRule(
    "-(?=u |-user[ =])",
    /(?<=\s)-(?:u|-user)[ =]["']?[\w.@-]{0,64}:(?![$/]|\d{1,5}\s)([^\s"']{3,})/dy,
  ),
  // MySQL's `-ppassword`
  groupRule("-(?=p[^ ])", /(?<=(?:mysql|mariadb)[^\n|;&]{0,120} )-p["']?(?!\$)([^\s"']+)/dy),
];

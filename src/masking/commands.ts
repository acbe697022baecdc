/** Passwords on the command lines of well-known programs. Flags that name a secret need no entry here. */
import { BREAK, QUOTE } from "./lines.ts";
import { REFERENCE } from "./looks.ts";
import { matchAt, matchesOf, type Rule, type Span, skip } from "./span.ts";

/** The programs, and what stands between one of them and its password. `_` is any one argument. */
const PASSWORD_AFTER: readonly (readonly [programs: string, lead: string])[] = [
  ["mysql|mysqldump|mysqladmin|mysqlimport|mysqlcheck|mariadb|mariadb-dump|7z|7za|rar|unrar", "… -p"],
  ["mysqladmin", "… password "],
  ["docker|podman|buildah|skopeo|nerdctl|oras|helm|az|oc|cf", "… login … -p[ =]"],
  ["mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport|twine|cqlsh|useradd|usermod", "… -p "],
  ["sshpass", " -p ?"],
  ["redis-cli|valkey-cli", "… (?:-a|AUTH|auth) "],
  ["sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_pub|mosquitto_sub", "… -P ?"],
  ["ldapsearch|ldapadd|ldapmodify|ldapdelete|ldappasswd|ldapwhoami", "… -w ?"],
  ["security", " (?:add-\\w+-password … -w|\\w+-keychain … -p|import … -P) "],
  ["openssl", "… (?:-k |-pass\\w* [\"']?pass:)"],
  ["openssl", " passwd(?: -salt _| -\\w+)* (?!-)"],
  ["ssh-keygen", "… -[NP] "],
  ["htpasswd", "(?= … -\\w*b)(?: -C \\d+| -\\w+)+ _ (?:(?![>|])_ )??(?=_ ?(?:$|[>|;&]))"],
  ["smbclient|rpcclient", "… (?:-U ?|--user=)[\"']?[^ %]+%"],
  [
    "curl|http|https|lftp",
    "… (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =]|-a )[\"']?[\\w.@-]*[:,](?!\\d{1,5}(?: |$)|/)",
  ],
  ["sqlplus", "(?: -\\w+)* \\w+/"],
  ["rabbitmqctl", " (?:add_user|change_password|authenticate_user) _ "],
  ["gh", " secret set … (?:-b ?|--body[ =])"],
  ["az", " keyvault secret set … --value[ =]"],
  ["aws", "(?= … SecureString) ssm put-parameter … --value[ =]"],
  ["vault", " (?:login|operator unseal) (?![-\\w]+=|-)"],
  ["net", " user _ (?![/*])(?=_ /)"],
  ["ConvertTo-SecureString", " (?:-String )?(?!-)"],
  ["sudo", " -k?S … <<< ?"],
  ["docker|podman|helm|gh", "… (?:--password-stdin|--with-token) … <<< ?"],
  ["dotnet", " user-secrets set _ "],
  ["pulumi", " config set --secret _ "],
  ["ngrok", "(?: config add-| )authtoken "],
  // What is piped to a program that reads a password
  [
    "echo|printf",
    "(?: -n| [\"']%s(?:\\\\n)?[\"'])? (?=_ ?\\| ?(?:sudo -k?S|[^|;&]* (?:--password-stdin|--passphrase-fd|--with-token|--stdin|secrets? (?:put|set|create))))",
  ],
  ["echo|printf", "(?: -n)? (?=_ ?\\| ?(?:sudo )?chpasswd)[\"']?[\\w.-]+:"],
  // SQL
  ["IDENTIFIED", '(?: (?:WITH|with) \\w+)? (?:BY|by(?! ")) (?:PASSWORD )?(?=\\\\?["\']|\\w*\\d\\w*;)'],
];

const ARGUMENT = `(?:"[^"]*"|'[^']*'|[^ "'|;&]+)`;
/** `…` is any arguments of the same command. */
const ARGUMENTS = `(?: (?:"[^"]*"|'[^']*'|[^ "'|;&])+){0,24}?`;

const LEADS = new Map<string, RegExp[]>();
for (const [programs, lead] of PASSWORD_AFTER) {
  const source = lead.replace(/(?<![a-z])_/g, ARGUMENT).replace(/ ?…/g, ARGUMENTS);
  for (const program of programs.split("|")) {
    const key = program.toLowerCase();
    LEADS.set(key, [...(LEADS.get(key) ?? []), new RegExp(source, "y")]);
  }
}

/** A program's name, where arguments follow. */
const PROGRAM = new RegExp(
  String.raw`(?:\b|(?<=\\n))(?:${[...LEADS.keys()].sort().join("|")})(?= [-\w"'$./\\]|${QUOTE},)`,
  "gi",
);

/** As much of a command as is read. */
const REACH = 512;
const LINE = new RegExp(String.raw`(?:\\\r?\n|[^\r\n]){0,${REACH}}`, "y");
/** What separates two arguments in a shell, and in a list. */
const SPACE = /(?: |\\\r?\n|\t)+/g;
const COMMA = new RegExp(String.raw`${QUOTE},(?:\s|${BREAK}){0,64}${QUOTE}`, "g");
const LIST = new RegExp(String.raw`[^\]]{0,${REACH}}`, "y");
const VALUE = /(\\{0,7}["'])((?:(?!\1).){0,4096})|((?:[^\s"'`\\;&|)]|[;&|)](?=[^\s"'`]{2})){1,4096})/dy;

/** The passwords given to the program whose name spans from `start` to `end`. */
function passwordsOf(text: string, start: number, end: number): Span[] {
  const isList = text[end] !== " ";
  const written = text.slice(end, skip(isList ? LIST : LINE, text, end));
  const separator = isList ? COMMA : SPACE;
  const line = (isList ? written.replace(/\\*["']\s*$/, "") : written).replace(separator, " ");
  const spans: Span[] = [];
  for (const lead of LEADS.get(text.slice(start, end).toLowerCase()) ?? []) {
    if (!matchAt(lead, line, 0)) continue;
    let at = lead.lastIndex;
    for (const gap of matchesOf(separator, written)) if (gap.index < at) at += gap[0].length - 1;
    const found = matchAt(VALUE, text, end + at);
    const range = found?.indices?.[2] ?? found?.indices?.[3];
    if (
      range &&
      !/^-|^\$(?:\d|[A-Z_\d]+)$/.test(text.slice(...range)) &&
      !REFERENCE.test(text.slice(...range))
    ) {
      spans.push({ start: range[0], end: range[1] });
    }
  }
  return spans;
}

/** Reads back from a flag or a pipe to the one before. */
const SINCE_FLAG = /(?<=((?:[^|-]|(?<![ "'])-){0,200}))/y;
const THIS_WORD = /(?<=(\w{0,10}))/y;
const SINCE_IDENTIFIED = /(?<=(identified (?:with \w{1,32} )?))/iy;

/** Looking for every program everywhere is slow, so they are sought only in the `reach` before a rare cue. */
function commandRule(cue: string, context: string, reach: RegExp): Rule {
  return {
    cue,
    context: `(?:${context})`,
    find(text, at): Span[] {
      const from = at - (matchAt(reach, text, at)?.[1]?.length ?? 0);
      return matchesOf(PROGRAM, text.slice(from, at + 24))
        .filter(({ index }) => from + index <= at)
        .flatMap(({ 0: name, index }) => passwordsOf(text, from + index, from + index + name.length));
    },
  };
}

export const COMMAND_RULES: readonly Rule[] = [
  commandRule("-", `(?<=[ "']-)(?=-?[A-Za-z])|(?=cli |SecureString |secrets |authtoken )`, SINCE_FLAG),
  commandRule("|", String.raw`(?= ?(?:sudo |chpasswd|[\w -]{1,48} (?:secret|--)))`, SINCE_FLAG),
  // Commands that need no flag
  commandRule("/", `(?=add|domain)(?<=[ "']/)`, /(?<=(net\W{1,4}user.{1,128}?))/iy),
  commandRule("q", "(?=lplus|ladmin|ctl)", THIS_WORD),
  commandRule("v", String.raw`(?=ault\W{1,4}(?:login|operator))`, THIS_WORD),
  commandRule("Bb", "(?=[Yy] )(?<=(?:FIED|fied|_password) .)", SINCE_IDENTIFIED),
];

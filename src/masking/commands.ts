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
  ["cypher-shell|plink|pscp|xfreerdp|signtool", "… (?:-pw? |/p[ :])"],
  ["snmpwalk|snmpget", "… -[AXc] "],
  ["neo4j-admin|grafana-cli|grafana", "… [\\w-]+-password "],
  ["net", " use … /user:_ (?![/*])"],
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
  ["net", " user _ (?![/*])(?=_ /|(?=\\S*[\\d!@#])_ ?(?:$|[|;&>]))"],
  ["mc", " (?:alias set|config host add|admin user add) _ _ (?:_ )??(?=_ ?(?:$|[-|;&>]))"],
  ["wpa_passphrase", " _ (?![<>])"],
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
  ["PASSWORD", " (?:FOR|for) \\S+ ?= ?(?:PASSWORD\\()?(?=\\\\?')"],
  ["IDENTIFIED", '(?: (?:WITH|with) \\w+)? (?:BY|by(?! ")) (?:PASSWORD )?(?=\\\\?["\']|\\w*\\d\\w*;)'],
];

const ARGUMENT = `(?:"[^"]*"|'[^']*'|[^ "'|;&]+)`;
/** `…` is any arguments of the same command. */
const ARGUMENTS = `(?: (?:"[^"]*"|'[^']*'|[^ "'|;&])+){0,24}?`;

/** A program's name, where arguments follow. */
const PROGRAM = new RegExp(
  String.raw`(?:\b|(?<=\\n))([\w-]{2,24})(?:\.exe)?(?= {1,4}[-\w"'$./\\]|${QUOTE},)`,
  "y",
);

/** As much of a command as is read. */
const REACH = 512;
const LINE = new RegExp(String.raw`(?:\\\r?\n|[^\r\n]){0,${REACH}}`, "y");
/** What separates two arguments in a shell, and in a list. */
const SPACE = /(?: |\\\r?\n|\t)+/g;
const COMMA = new RegExp(String.raw`${QUOTE},(?:\s|${BREAK}){0,64}${QUOTE}`, "g");
const LIST = new RegExp(String.raw`[^\]]{0,${REACH}}`, "y");
const VALUE = /(\\{0,7}["'])((?:(?!\1).){0,4096})|((?:[^\s"'`\\;&|)]|[;&|)](?=[^\s"'`]{2})){1,4096})/dy;

/** The password that follows `lead` among the arguments which start at `end`. */
function passwordAfter(lead: RegExp, text: string, end: number): Span | undefined {
  const isList = text[end] !== " ";
  const written = text.slice(end, skip(isList ? LIST : LINE, text, end));
  const separator = isList ? COMMA : SPACE;
  const line = (isList ? written.replace(/\\*["']\s*$/, "") : written).replace(separator, " ");
  if (!matchAt(lead, line, 0)) return undefined;
  let at = lead.lastIndex;
  for (const gap of matchesOf(separator, written)) if (gap.index < at) at += gap[0].length - 1;
  const [, , quoted, bare] = matchAt(VALUE, text, end + at)?.indices ?? [];
  const range = quoted ?? bare;
  const value = range ? text.slice(...range) : "";
  const isPassword = range && !/^-|^\$(?:\d|[A-Z_\d]+)$/.test(value) && !REFERENCE.test(value);
  return isPassword ? { start: range[0], end: range[1] } : undefined;
}

export const COMMAND_RULES: readonly Rule[] = PASSWORD_AFTER.map(([programs, shorthand]) => {
  const names = programs.toLowerCase().split("|");
  const lead = new RegExp(shorthand.replace(/(?<![a-z])_/g, ARGUMENT).replace(/ ?…/g, ARGUMENTS), "y");
  return {
    // Two letters alone are too common a cue.
    cues: names.flatMap((name) => (name.length > 2 ? name : [...` "'\\`].map((next) => name + next))),
    find(text, at): Span | undefined {
      const isCalled = names.includes(matchAt(PROGRAM, text, at)?.[1]?.toLowerCase() ?? "");
      return isCalled ? passwordAfter(lead, text, PROGRAM.lastIndex) : undefined;
    },
  };
});

/** Files that hold credentials, known by their paths, and the commands that show or write them. */
import { GUTTER } from "./lines.ts";
import { looksChosen, looksGenerated } from "./looks.ts";
import { skippingRepeats } from "./recent.ts";
import { isNew, throughColours } from "./scan.ts";
import { matchAt, matchesOf, type Span, shifted } from "./span.ts";

/** `bare` is nothing but the secret, `records` has it after a colon, and `settings` has it under any name. */
export type CredentialFormat = "bare" | "records" | "settings";

const SECRET_WORD = "(?:password|passwd|passphrase|pass|secret|token|api[_-]?key)s?";

const PATHS: Readonly<Record<CredentialFormat, readonly string[]>> = {
  bare: [
    String.raw`id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key|[\w.-]*(?:key|private)[\w-]*\.pem|master\.key|privatekey`,
    String.raw`(?:[\w.-]*[._-])?${SECRET_WORD}\.txt|\.[\w-]*[_-]${SECRET_WORD}|\.erlang\.cookie|initialAdminPassword`,
    String.raw`\.(?:password|passwd|token|secret)|(?<=(?:run/|^|^\./|\.)secrets/)[\w-]+|(?<=secrets/)[\w-]+\.txt`,
    String.raw`(?<=(?:serviceaccount|/\.[\w-]+|\.(?:config|cache)/[\w-]+)/)(?:[\w-]+[_-])?${SECRET_WORD}`,
  ],
  records: [String.raw`\.?pgpass(?:\.conf)?|\.?htpasswd|\.htdigest|\.passwd-s3fs|(?<=etc/)g?shadow-?`],
  settings: [
    String.raw`\.env(?:\.(?!example|sample|template|dist)[\w.-]+)?|(?!process\.|import\.)[\w-]+\.env|\.envrc|\.dev\.vars`,
    String.raw`[._]netrc|\.(?:npmrc|pypirc|yarnrc\.yml|git-credentials|dockercfg|my\.cnf|s3cfg|boto|authinfo|smbcredentials|terraformrc|databrickscfg)`,
    String.raw`\.?(?:credentials?|secrets?|auth)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|xml|properties)|(?<=\.\w+/)credentials`,
    String.raw`(?<=\.kube/)config|kubeconfig|(?<=\.docker/)config\.json|(?<=gh/)hosts\.yml|rclone\.conf|wp-config\.php`,
    String.raw`[\w.-]+\.(?:key|token|secret|p8|ppk|tfvars|ovpn)|application_default_credentials\.json|kaggle\.json`,
  ],
};

const FILES = Object.entries(PATHS).map(([format, names]) => ({
  format: format as CredentialFormat,
  path: new RegExp(`(?:${names.join("|")})$`, "iy"),
}));

const LONGEST_PATH = 128;

export const formatOfPath = skippingRepeats((path): CredentialFormat | undefined => {
  const end = path.slice(-LONGEST_PATH).replaceAll("\\", "/");
  const name = end.lastIndexOf("/") + 1;
  return FILES.find((file) => matchAt(file.path, end, name))?.format;
});

/** A program that shows a file, a redirection that writes one, or a patch's heading; then the rest of that command. */
const FILE_USE =
  /(?:\b(?<![.-]|\$\()(?:cat|bat|head|tail|less|more|nl|tac|sed|awk|cut|sort|grep|egrep|rg|jq|yq|diff|show|base64|strings|tee|Get-Content) |>>? ?(?=[~$./\w"'])|\*\*\* \w+ File: )((?:"[^"\n]{0,256}"|'[^'\n]{0,256}'|[^\n|;&>]){1,256})/g;

/** Commands whose whole output is a secret. */
const PRINTS_SECRET =
  /\b(?<!\$\()(?:gh auth token|print-(?:access|identity)-token|get-login-password|find-\w{1,16}-password [^\n|;&]{0,128}-w|op read|pass show|secrets versions access|kv get [^\n|;&]{0,128}-field|(?:printenv |echo "?\$\{?)[A-Z_]{0,48}(?:PASSWORD|SECRET|TOKEN|_KEY)\b\}?"?)[^\n|;&>]{0,128}(?=$|[\n;&])/;

export function formatOfCommand(command: string): CredentialFormat | undefined {
  if (PRINTS_SECRET.test(command)) return "bare";
  for (const [, words = ""] of matchesOf(FILE_USE, command)) {
    for (const word of words.split(/[\s"'<,)]+|\\+["n]|HEAD:/)) {
      const format = /[./_]/.test(word) ? formatOfPath(word) : undefined;
      if (format) return format;
    }
  }
  return undefined;
}

/** What a tool says around a file's content. */
const MESSAGE = String.raw`[^\n]{0,256}(?:: |:\r?$|\w \w+[.!]\r?$)|Process (?:exited|running)|Successfully |@@|\*\*\* |#|EOF$|\[masked\]|\[?\{".*[}\]]\r?$`;

/** The first group is a candidate, which `test` may turn down. */
const CONTENTS: Readonly<
  Record<CredentialFormat, readonly { pattern: RegExp; test?(value: string): boolean }[]>
> = {
  bare: [
    {
      pattern: new RegExp(
        String.raw`^(?!<\/?[\w-]+>)(?=(?<margin>${GUTTER} {0,8}))\k<margin>(?!${MESSAGE})(?<secret>\S[^\r\n]*)`,
        "dgm",
      ),
    },
  ],
  records: [
    { pattern: /:(?:\d{1,5}|\*):[^\s:]{1,64}:[^\s:]{1,64}:(?<secret>(?:[^\s"'\\]|\\[:\\]){1,1024})/dg },
    { pattern: /(?<=[\w-]):(?<secret>[^\s:"'\\]{6,1024})(?=$|[\s"'\\]|:\d*:\d*:)/dg, test: looksChosen },
  ],
  settings: [
    {
      pattern:
        /(?:^[+-]?|[=\t→>"']|: |password )[ \t]{0,8}(?<secret>[^\s"'\\<>=]{8,4096}={0,2})(?=$|[\s"'\\<])/dgm,
      test: (value) => looksGenerated(value) && !/[:@][\w.-]+\.[a-z]|^[\w-]+\.[\w.-]+\.[a-z]{2}/.test(value),
    },
    { pattern: /(?<!\w)password {1,8}(?<secret>[^\s=:]\S*)/dgm },
  ],
};

/** The secrets in the content of a credential file. */
export function credentialSpans(text: string, format: CredentialFormat): Span[] {
  return throughColours(text, (shown) =>
    CONTENTS[format].flatMap(({ pattern, test }) =>
      matchesOf(pattern, shown).flatMap(({ indices, groups }) => {
        const [start = 0, end = 0] = indices?.groups?.secret ?? [];
        return isNew(shown, { start, end }) && (test?.(groups?.secret ?? "") ?? true) ? { start, end } : [];
      }),
    ),
  );
}

const ECHOED =
  /\b(?:echo|printf) (?:-n |["']%s(?:\\n)?["'] )?["']?(?!\$)([^\n"'>|]{1,1024}?)["']? ?(?:>|\| ?(?:sudo )?tee )/dg;
const BODY = /<<-? ?["']?(\w{1,16})["']?[^\n]{0,256}\n|\*\*\* \w+ File: ([^\n]{1,256})\n/g;

/** The secrets in a command or patch that writes a credential file. The command's own words stay. */
export function writtenSpans(command: string, format: CredentialFormat): Span[] {
  if (format === "records") return credentialSpans(command, format);
  const parts = matchesOf(ECHOED, command).flatMap(({ indices }) => (indices?.[1] ? [indices[1]] : []));
  for (let at = 0, body = matchAt(BODY, command, at); body; body = matchAt(BODY, command, at)) {
    const start = BODY.lastIndex;
    const end = command.indexOf(`\n${body[1] ?? "*** "}`, start - 1);
    at = end < 0 ? command.length : Math.max(start, end);
    if (body[2] === undefined || formatOfPath(body[2])) parts.push([start, at]);
  }
  return parts.flatMap(([from, to]) => shifted(credentialSpans(command.slice(from, to), format), from));
}

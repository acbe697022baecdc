/** Tokens are assembled from parts, so that no scanner takes this file for a leak. */
export const RANDOM = ["Zq7Lm2", "Xw9Rt4", "Kp1Vb8", "Nc5Hd3", "Jf6Gs0", "Ty2Ue7"].join("");
export const PASSWORD = ["hun", "ter2", "x"].join("");
export const GITHUB = `ghp${"_"}${RANDOM}`;

const pem = (edge: string, kind: string): string => `-----${edge} ${kind}PRIVATE ${"KEY"}-----`;
export const KEY_HEADER = pem("BEGIN", "RSA ");

export const TOKENS: readonly string[] = [
  ...["sk", "sk-ant-api03", "sk-proj", "glpat", "xoxb-1234", "pypi", "xai", "nvapi"].map(
    (p) => `${p}-${RANDOM}`,
  ),
  ...["ghp", "gho", "github_pat", "npm", "hf", "gsk", "sk_live", "whsec", "dop_v1"].map(
    (p) => `${p}_${RANDOM}`,
  ),
  `AK${"IA"}${RANDOM.slice(0, 16).toUpperCase()}`,
  `AI${"za"}${RANDOM.slice(0, 35)}`,
  `ya29${"."}${RANDOM}`,
  `SG${"."}${RANDOM.slice(0, 22)}.${RANDOM}`,
  `ey${"J"}hbGciOiJIUzI1NiJ9.ey${"J"}zdWIiOiIxIn0.${RANDOM}`,
  `${KEY_HEADER}\n${RANDOM}\n${RANDOM}\n${pem("END", "RSA ")}`,
  `${pem("BEGIN", "")}\\n${RANDOM}\\n${pem("END", "")}`,
];

/** `§` stands where the secret goes. */
export const SETTINGS: readonly string[] = [
  "DB_PASSWORD=§",
  "export OPENAI_API_KEY=§ && npm start",
  "API_KEY_2=§",
  '{"SecretString": "§"}',
  "PGPASSWORD='§' psql",
  'STRIPE_KEY="§"',
  "aws_secret_access_key = §\nregion = eu",
  "db:\n  password: §\n  host: db",
  "secret: |\n  §\nnext: 1",
  '{"apiKey":"§","model":"m"}',
  '{"client_secret" : "§"}',
  String.raw`{"body":"{\"password\":\"§\",\"n\":1}"}`,
  "{'token': '§'}",
  'const token = "§";',
  'password: str = "§"',
  'env["API_TOKEN"] = "§"',
  "curl -H 'Authorization: Bearer §' localhost",
  'curl -H "x-api-key: §" localhost',
  "Authorization: Basic §\r\nHost: a",
  "Authorization: token §",
  "sent Bearer § to it",
  "login --password § --verbose",
  "login --api-key=§ --verbose",
  "curl -u admin:§ localhost",
  "mysql -u root -p§ shop",
  "https://example.test/a?access_token=§&page=2",
  "https://example.test/a?x=1&key=§#top",
  "postgres://app:§@db.example.test:5432/shop",
  "redis://:§@localhost",
  "//registry.example.test/:_authToken=§",
  "spring.datasource.password=§",
  "<password>§</password>",
  "the password: § did not work",
];

export const ORDINARY: readonly string[] = [
  'const token = await parse.key("token")',
  "const key = value; let secret = other;",
  "if (token === undefined) return key;",
  "if (password == input) {",
  "src/token/key.ts:12:\ttoken(key)",
  "function login(user: string, password: string): Token {",
  "interface A { token: Token; apiKey?: string; secret: Buffer }",
  "client = OpenAI(api_key=api_key, token=self.token)",
  'api_key = os.environ["OPENAI_API_KEY"]',
  "password = getpass()",
  "this.password = password;",
  "self.secret = secret",
  "token = next_word",
  "const options = { token: config.token, password: hashed };",
  "tokens.map(token => token.text)",
  'kind === 1 ? "token" : "word"',
  'case "token": return 1;',
  'url + "?token=" + token + "&a"',
  "export GITHUB_TOKEN=$GITHUB_TOKEN",
  `token: $${"{{ secrets.TOKEN }}"}`,
  `Authorization: Bearer $${"{token}"}`,
  "Use Bearer authentication, or Basic authentication.",
  "SyntaxError: Unexpected token: }",
  "cat: /etc/passwd: Permission denied",
  "PWD=/home/dev/project",
  "# pass: 12",
  'ERROR_KEY = "error"\nidToken = json.value\nself.password = split',

  'DotToken = 24, token = "(", {"progressToken":2}',

  '{"input_tokens": 12, "max_tokens": 4096, "token_usage": "high", "key": "Enter"}',
  "commit 3f786850e387550fdab836ed7e6dc881de23001b",
  "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
  "550e8400-e29b-41d4-a716-446655440000 toolu_01A09q90qw90lq917835lq9 call_5f2b8c1d9e7a4b3c6d0e1f2a",
  "task-runner-configuration-2024 sk-learn-model-selection npm_config_registry",
  "git@example.test:team/repo.git ssh://git@example.test/a http://localhost:4318/v1/@scope",
  "docker run -u 1000:1000 -p8080:80 image",
  `if (text.startsWith("${KEY_HEADER}")) return 1;`,
  "-----BEGIN CERTIFICATE-----",
];

/** Invented secrets as they appear in real work, by kind. `§` stands where the secret goes. */

const ESC = "\u001b";
const hit = (text: string): string => `${ESC}[01;31m${ESC}[K${text}${ESC}[m${ESC}[K`;
const json = (value: unknown): string => JSON.stringify(value, null, 2);

export const NAMES: readonly string[] = [
  "JWT_SECRET_REFRESH=§",
  "PASSWORD_FOR_REPLICA=§",
  "GITHUB_TOKEN_READONLY=§",
  "export API_KEY_BILLING='§'",
  "DB_PW=§",
  "NONCE_SALT=§",
  "WIFI_PSK=§",
  "SMTP_PASS_BACKUP: §",
  '"clientSecretBackup": "§"',
  "jwt.secret.refresh=§",
  'secretForWebhooks = "§"',
  "rootpw = §",
  "deploy --token-for-ci=§",
];

/** Each is also tried with line numbers, diff marks and colours. */
export const PAIRS: readonly string[] = [
  "env:\n  - name: DB_PASSWORD\n    value: §\n  - name: PORT\n    value: 80",
  'env:\n- name: "API_TOKEN"\n  value: "§"',
  "  - value: §\n    name: DB_PASSWORD",
  "  - key: STRIPE_SECRET\n    scope: RUN_TIME\n    value: §",
  "db_password:\n  type: string\n  default: §",
  "db:\n  password: |\n    §\n  host: db",
  json({ Name: "/prod/db/password", Type: "SecureString", Value: "§" }),
  json([{ ParameterKey: "DBPassword", ParameterValue: "§" }]),
  json({ value: "§", key: "api_key" }),
  json({ db_password: { sensitive: true, type: "string", value: "§" } }),
  'variable "db_password" {\n  description = "For the app"\n  type = string\n  default = "§"\n}',
  'set {\n  name  = "auth.rootPassword"\n  value = "§"\n}',
  '<add key="ApiKey" value="§" />',
  '<property name="password" value="§"/>',
  "<property>\n  <name>fs.s3a.secret.key</name>\n  <value>§</value>\n</property>",
  '<entry key="db.password">§</entry>',
  "<key>Password</key>\n<string>§</string>",
  '<wsse:Password Type="text">§</wsse:Password>',
  "<password><![CDATA[§]]></password>",
  "define( 'DB_PASSWORD', '§' );",
  'os.environ.setdefault("API_TOKEN", "§")',
  'System.setProperty(\n    "javax.net.ssl.keyStorePassword",\n    "§");',
  'config("SECRET_KEY", default="§")',
  'const secret = process.env.JWT_SECRET || "§";',
  'secret = os.getenv("JWT_SECRET") or "§"',
  'source.setPassword("§");',
  '#define WIFI_PASSWORD "§"',
  "Key         Value\n---         -----\npassword    §\nuser        app",
  "| DB_PASSWORD | § |",
  "│ api_key │ § │",
  "port 6379\nrequirepass §\n",
  "machine example.test login app password §",
  "machine example.test\n  login app\n  password §\n",
  "INSERT INTO settings VALUES ('smtp_password', '§');",
  "INSERT INTO users (name, password, age) VALUES ('a', '§', 3), ('b', '§', 4);",
  "CREATE USER 'a'@'%' IDENTIFIED BY '§';",
  "alter user a identified with caching_sha2_password by '§';",
  "create role app login password '§';",
  "user,password,role\nann,§,admin\nbob,§,guest",
  " id | api_key | owner\n----+---------+------\n  1 | § | ann",
  "app:§@tcp(db:3306)/app",
  "jdbc:oracle:thin:app/§@db:1521/x",
  "db.example.test:5432:app:bob:§",
];

/** Each is also tried as a list of arguments. */
export const COMMANDS: readonly string[] = [
  "docker login -u bob -p § r.example.test",
  "sudo /usr/bin/podman login -p § r.example.test",
  "helm registry login r.example.test -u a -p §",
  "az login --service-principal -u app -p § --tenant t",
  "mysqldump -h db -u root -p§ shop",
  "mysqladmin -u root password §",
  "mongosh -u app -p § shop",
  "redis-cli -h cache -a § ping",
  "sqlcmd -S db -U sa -P §",
  "sshpass -p § ssh -p 22 host",
  "ldapsearch -x -D cn=admin -w § -b dc=a",
  "unzip -P § a.zip",
  "7z x -p§ a.7z",
  "openssl pkcs12 -export -passout pass:§ -out a.p12",
  "keytool -list -storepass § -keystore a.jks",
  "ssh-keygen -t ed25519 -N § -f k",
  "htpasswd -bc users bob §",
  "smbclient //host/share -U bob%§",
  "curl -su bob:§ localhost",
  "sqlplus app/§",
  "rabbitmqctl add_user bob §",
  "gh secret set DEPLOY --body §",
  "az keyvault secret set --vault-name v --name db --value §",
  "aws ssm put-parameter --name /a/b --value § --type SecureString",
  "security add-generic-password -a bob -s app -w §",
  "vault login §",
  "net user bob § /add",
];

export const SHELL: readonly string[] = [
  'docker login \\\n  -u bob \\\n  -p "§" r.example.test',
  "echo '§' | docker login -u bob --password-stdin",
  "echo § | sudo -S apt-get update",
  'echo "bob:§" | chpasswd',
  "npm config set //r.example.test/:_authToken §",
  "ParameterKey=DBPassword,ParameterValue=§ --region a",
  'ConvertTo-SecureString "§" -AsPlainText',
];

export const COLOURED: readonly string[] = [
  `DB_${hit("PASSWORD")}=§`,
  `${hit("API")}_${hit("KEY")}: §`,
  `${ESC}[34;1m"password"${ESC}[0m${ESC}[1;39m: ${ESC}[0m${ESC}[0;32m"§"${ESC}[0m`,
  `${hit("postgres")}://app:§@db`,
  `${hit("Bearer")} §`,
  JSON.stringify(`DB_${hit("PASSWORD")}=§`),
];

/** The ways in which tools show the lines of a file. */
export const LAYOUTS: Readonly<Record<string, (line: string, number: number) => string>> = {
  plain: (line) => line,
  "cat -n": (line, number) => `${String(number).padStart(6)}\t${line}`,
  arrows: (line, number) => `${String(number).padStart(6)}→${line}`,
  "grep -n": (line, number) => `${number}${number === 9 ? ":" : "-"}${line}`,
  "grep -rn": (line, number) => `deploy/app.conf-${number}-${line}`,
  added: (line) => `+${line}`,
  removed: (line) => `-${line}`,
  "coloured diff": (line) => `${ESC}[32m+${ESC}[m${ESC}[32m${line}${ESC}[m`,
};

export const NEAR_MISSES: readonly string[] = [
  "PASSWORD_MIN_LENGTH=12\nTOKEN_EXPIRY=3600s\nSECRET_NAME=prod-db-2\nPASSWORD_FILE=/run/secrets/db1",
  "TOKEN_URL=https://example.test/v2/token\nSALT_ROUNDS=10",
  'primaryKey: "customer_id", cacheKey: "3f786850e387550fdab836ed7e6dc881de23001b"',
  'const fields = ["password", "token", "api_key2"];',
  'form.get("password", "")',
  "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password\n- name: A\n  value: b1c2d3e4",
  'variable "db_password" {\n  type = string\n}\nvariable "size" {\n  default = "t3.micro"\n}',
  '<input name="password" type="password" />\n<input name="a" value="b1c2d3e4" />',
  "password    The password of the user",
  "Reset your password today, or the token expires",
  "docker run -p 8080:80 app && docker login -u bob && mkdir -p out",
  'docker login -p "$REGISTRY_PASSWORD"',
  "ssh -p 2222 host; mysql -P 3306 -p shop; unzip -p a.zip",
  "a user is identified by name",
  `data: ${Buffer.from("An ordinary sentence, with nothing to hide.").toString("base64")}`,
];

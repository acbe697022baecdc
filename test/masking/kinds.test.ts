import { generateKeyPairSync, type KeyObject } from "node:crypto";
import { describe, expect, test } from "vitest";
import { createMasker } from "../../src/masking/masker.ts";
import { COLOURED, COMMANDS, LAYOUTS, NAMES, NEAR_MISSES, PAIRS, SHELL } from "./kinds.ts";
import { PASSWORD, RANDOM } from "./samples.ts";

const { text, value } = createMasker();

const base64 = (plain: string): string => Buffer.from(plain).toString("base64");

function expectMasked(sample: string, secrets: readonly string[] = [PASSWORD, RANDOM]): void {
  const expected = sample.replaceAll("§", "[masked]");
  for (const secret of secrets) expect(text(sample.replaceAll("§", secret))).toBe(expected);
  expect(text(expected)).toBe(expected);
}

function layouts(sample: string): string[] {
  const lines = sample.split("\n");
  return Object.values(LAYOUTS).map((layout) =>
    lines.map((line, index) => layout(line, index + 9)).join("\n"),
  );
}

describe("a secret word anywhere in a name", () => {
  test.each(NAMES)("%j", (sample) => expectMasked(sample, [RANDOM.slice(0, 12), RANDOM]));

  test("a name with only `key` in it needs a long random value", () => {
    expectMasked('{"primaryKey": "§"}\n{"keyName": "key1", "permissions": "FULL", "value": "§"}', [RANDOM]);
    expect(value({ primaryKey: RANDOM, sortKey: RANDOM, key: PASSWORD, passwordForAdmin: PASSWORD })).toEqual(
      {
        primaryKey: "[masked]",
        sortKey: RANDOM,
        key: PASSWORD,
        passwordForAdmin: "[masked]",
      },
    );
  });
});

describe("a name and its value", () => {
  test.each(PAIRS)("%j, however its lines are shown", (sample) => {
    for (const shown of layouts(sample)) expectMasked(shown);
  });

  test.each(PAIRS)("%j, one string a line", (sample) => {
    const lines = (secret: string): string[] =>
      sample.split("\n").map((line) => `+${line.replaceAll("§", secret)}`);
    expect(value(lines(RANDOM))).toEqual(lines("[masked]"));
  });

  test.each(PAIRS.filter((sample) => !/^(?:db:|user,| id)/.test(sample)))("%j, inside JSON", (sample) => {
    expect(text(JSON.stringify({ output: `\n${sample.replaceAll("§", RANDOM)}\n` }))).not.toContain(RANDOM);
  });

  test("in objects", () => {
    const pairs = (secret: string): unknown => [
      { Name: "/prod/db/token", Value: secret },
      { value: secret, key: "API_KEY" },
      { ParameterKey: "DBPassword", ParameterValue: secret },
      { name: "PORT", value: "80" },
    ];
    expect(value(pairs(PASSWORD))).toEqual(pairs("[masked]"));
  });

  test("a password may hold brackets", () =>
    expectMasked("password: §\n", [`Xk(9${RANDOM}`, `a[${RANDOM}]b`]));
});

describe("command lines", () => {
  test.each([...COMMANDS, ...SHELL])("%j", (sample) => expectMasked(sample));

  test.each(COMMANDS)("%j, as a list", (sample) => {
    const argv = (secret: string): string[] => sample.replace("§", secret).split(" ");
    expect(value(argv(PASSWORD))).toEqual(argv("[masked]"));
    expectMasked(JSON.stringify(argv("§")));
  });
});

test.each(COLOURED)("colours do not hide %j", (sample) => expectMasked(sample));

test.each(NEAR_MISSES)("leaves %j", (sample) => {
  for (const shown of layouts(sample)) expect(text(shown)).toBe(shown);
});

describe("private keys", () => {
  const pem = (key: KeyObject, type: "pkcs1" | "pkcs8" | "sec1"): string =>
    String(key.export({ type, format: "pem" }));
  const rsa = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey;
  const curve = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey;
  const keys = Object.entries({
    "RSA in PKCS #1": pem(rsa, "pkcs1"),
    "RSA in PKCS #8": pem(rsa, "pkcs8"),
    "P-256 in SEC 1": pem(curve, "sec1"),
    "P-256 in PKCS #8": pem(curve, "pkcs8"),
    Ed25519: pem(generateKeyPairSync("ed25519").privateKey, "pkcs8"),
  });

  test.each(keys)("%s, whole or in part", (_, key) => {
    const lines = key.trim().split("\n");
    const body = lines.slice(1, -1);
    for (const part of [lines, lines.slice(0, -1), lines.slice(-3), body]) {
      const forms = [
        ...layouts(part.join("\n")),
        JSON.stringify(part.join("\n")),
        part,
        part.map((line) => `+${line}`),
      ];
      for (const form of forms) {
        const masked = JSON.stringify(value(form));
        expect(body.filter((line) => masked.includes(line.slice(-16)))).toEqual([]);
      }
    }
  });

  test.each(keys)("%s in base64", (_, key) => {
    const wrapped = base64(key).replace(/.{76}(?=.)/g, "$&\n");
    for (const sample of ["tls.crt: §\nkind: Secret", "§", 'echo "§" | base64 -d']) {
      expectMasked(sample, [base64(key), wrapped]);
    }
  });

  test("other secrets in base64", () => {
    const encoded = [
      `{"auths":{"r":{"password":"${PASSWORD}"}}}`,
      `PORT=3000\nDB_PASSWORD=${PASSWORD}\n`,
    ].map(base64);
    expectMasked("data:\n  file: §\n", encoded);
  });
});

import { describe, expect, test } from "vitest";
import { createMasker } from "../../src/masking/masker.ts";
import { GITHUB, KEY_HEADER, ORDINARY, PASSWORD, RANDOM, SETTINGS, TOKENS } from "./samples.ts";

const { text } = createMasker();

describe("secrets in text", () => {
  test.each(TOKENS.map((token, index) => [index, token]))(
    "token %i goes, and its neighbours stay",
    (_, token) => {
      expect(text(token)).toBe("[masked]");
      expect(text(`use (${token}), twice:\\n${token} ok`)).toBe("use ([masked]), twice:\\n[masked] ok");
    },
  );

  test.each(SETTINGS)("%j", (setting) => {
    for (const secret of [PASSWORD, RANDOM]) {
      expect(text(setting.replace("§", secret))).toBe(setting.replace("§", "[masked]"));
    }
  });

  test("a private key with no footer is masked to the end", () => {
    expect(text(`key:\n${KEY_HEADER}\n${RANDOM}\n${RANDOM.slice(0, 5)}`)).toBe("key:\n[masked]");
  });

  test.each([
    [`TLS_KEY=${KEY_HEADER}\n${RANDOM}\n${RANDOM}`, "TLS_KEY=[masked]"],
    [`token=a1,password="${PASSWORD} b"`, 'token=[masked]"[masked]"'],
    [`https://${GITHUB}:x-oauth-basic@example.test`, "https://[masked]:[masked]@example.test"],
    [`amqp://app:${PASSWORD}@1@example.test/a@b`, "amqp://app:[masked]@example.test/a@b"],
    [`\u001b[1;32msk-${RANDOM}\u001b[0m`, "\u001b[1;32m[masked]\u001b[0m"],
    [`glued${GITHUB}`, "glued[masked]"],
    [`Cookie: id=${RANDOM}; theme=dark\nHost: a`, "Cookie: [masked]\nHost: a"],
    [`{"password":"a\\"b ${PASSWORD}"}`, '{"password":"[masked]"}'],
    [`password="${PASSWORD} and more\nnext`, 'password="[masked]\nnext'],
    ["DB_PASSWORD=ab(c\\d<e", "DB_PASSWORD=[masked]"],
    ["  password: supersecret\n", "  password: [masked]\n"],
  ])("awkward case %#", (given, expected) => {
    expect(text(given)).toBe(expected);
  });

  test.each(ORDINARY)("leaves %j", (line) => {
    expect(text(line)).toBe(line);
  });
});

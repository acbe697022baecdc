import { describe, expect, test } from "vitest";
import { createMasker } from "../../src/masking/masker.ts";
import { KEY_HEADER, ORDINARY, PASSWORD, RANDOM, SETTINGS, TOKENS } from "./samples.ts";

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

  test.each(ORDINARY)("leaves %j", (line) => {
    expect(text(line)).toBe(line);
  });
});

import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { JsonObject } from "../../src/core/events.ts";
import { createMasker, type MaskOptions } from "../../src/masking/masker.ts";
import { COLOURED, COMMANDS, NAMES, PAIRS } from "./kinds.ts";
import { GITHUB, KEY_HEADER, ORDINARY, PASSWORD, RANDOM, SETTINGS, TOKENS } from "./samples.ts";

const nested = (depth: number): unknown =>
  Array.from({ length: depth }).reduce((inner) => ({ inner }), "end");

describe("options", () => {
  test.each([
    { patterns: ["a"] },
    { patterns: /a/ },
    { maxStringLength: 3 },
    { maxValueSize: 100.5 },
    { size: 1 },
  ])("%o throws", (options) => expect(() => createMasker(options as MaskOptions)).toThrow(/masking option/));

  test("patterns add to the rules, whatever their flags, and spare the notes", () => {
    const masker = createMasker({ patterns: [/acme-\d+/iy, /mask|x*/] });
    expect(masker.text(`ACME-1, acme-22, ${GITHUB.replace(/x/g, "")}`)).toBe("[masked], [masked], [masked]");
    expect(masker.counts).toEqual({ masked: 3, cut: 0 });
  });
});

describe("values", () => {
  const { value } = createMasker();

  test("masks by key, by flag and by name, in a copy", () => {
    const given = {
      headers: { Authorization: "a", "X-Api-Key": ["b"], accept: "c" },
      password: 1234,
      argv: ["login", "--token", "d", "--quiet"],
      env: [{ name: "DB_PASSWORD", value: "e" }],
    };
    expect(value(given)).toEqual({
      headers: { Authorization: "[masked]", "X-Api-Key": "[masked]", accept: "c" },
      password: "[masked]",
      argv: ["login", "--token", "[masked]", "--quiet"],
      env: [{ name: "DB_PASSWORD", value: "[masked]" }],
    });
    expect(given.password).toBe(1234);
  });

  test("leaves counts, cursors and flags", () => {
    const given = {
      input_tokens: 1,
      max_tokens: 2,
      token_usage: { total_tokens: 3 },
      time_to_first_token: 4,
    };
    const more = {
      key: "Enter",
      nextPageToken: "abc",
      pass: 12,
      secret: false,
      author: "a",
      public_key: "b",
    };
    expect(value([given, more])).toEqual([given, more]);
  });

  test("masks secrets used as keys, and keeps their values apart", () => {
    const copy = value({ [GITHUB]: 1, [`${GITHUB}b`]: 2 }) as JsonObject;
    expect(JSON.stringify(copy)).not.toContain(RANDOM);
    expect(Object.values(copy)).toEqual([1, 2]);
  });

  test("`__proto__` stays data", () => {
    const json = '{"__proto__":{"polluted":true},"constructor":1}';
    const copy = value(JSON.parse(json));
    expect(JSON.stringify(copy)).toBe(json);
    expect(Object.getPrototypeOf(copy)).toBe(Object.prototype);
  });

  test("makes JSON of anything", () => {
    const loop: Record<string, unknown> = { gone: undefined, list: [undefined, Number.NaN, 10n, () => 1] };
    loop.loop = loop;
    loop.date = new Date(0);
    loop.bytes = Buffer.from(PASSWORD);
    loop.hostile = new Proxy({}, { ownKeys: () => expect.fail() });
    expect(value(loop)).toStrictEqual({
      list: [null, null, "10", null],
      loop: "[cut: circular]",
      date: "1970-01-01T00:00:00.000Z",
      bytes: "[cut: 8 bytes in all]",
      hostile: "[cut: unreadable]",
    });
    expect(value(undefined)).toBeNull();
    expect(JSON.stringify(value(nested(100_000)))).toContain("[cut: nested too deeply]");
  });

  test("shared references cannot multiply the work", () => {
    const doubled = Array.from({ length: 60 }).reduce((inner) => [inner, inner], "leaf");
    expect(JSON.stringify(value(doubled)).length).toBeLessThan(2_000_000);
  });
});

describe("cuts", () => {
  const small = createMasker({ maxStringLength: 100, maxValueSize: 300 });

  test("a string keeps its start and notes its size", () => {
    const masker = createMasker({ maxStringLength: 64 });
    expect(masker.text("a".repeat(64))).toHaveLength(64);
    expect(masker.text("a".repeat(9000))).toBe(`${"a".repeat(35)}[cut: 9000 characters in all]`);
    expect(masker.counts).toEqual({ masked: 0, cut: 1 });
  });

  test("no position of the cut shows part of a secret, or half of a character", () => {
    for (let offset = 0; offset < 110; offset++) {
      const start = ".".repeat(offset);
      for (const secret of [...TOKENS, `ftp://a:${RANDOM}@b`]) {
        const kept = small.text(`${start} ${secret} ${".".repeat(9000)}`);
        expect(kept).toMatch(
          /^\.* ?(?:f?t?p?:?\/*a?:?)(?:\[[a-z]*\]?)?@?b? ?\.*\[cut: \d+ characters in all\]$/,
        );
      }
      expect(small.text(start + "😀".repeat(100))).not.toMatch(/\p{Surrogate}/u);
    }
  });

  test("what follows a long secret is kept", () => {
    expect(small.text(`password="${"a".repeat(20_000)}" next`)).toBe('password="[masked]" next');
  });

  test("huge arrays and objects note their size", () => {
    const { value } = createMasker();
    const list = value(Array(200_000).fill("item")) as string[];
    expect(list.at(-1)).toBe("[cut: 200000 items in all]");
    const wide = value(
      Object.fromEntries(Array.from({ length: 60_000 }, (_, index) => [`k${index}`, index])),
    );
    expect(wide).toMatchObject({ k0: 0, "[cut]": "[cut: 60000 fields in all]" });
    for (const copy of [list, wide]) expect(JSON.stringify(copy).length).toBeLessThan(700_000);
  });

  test("short fields survive any neighbours", () => {
    const large = Array.from({ length: 500 }, (_, index) => [`k${index}`, Array(99).fill("item")]);
    const ids = { session_id: "s", hook_event_name: "Stop", turn_seq: 3 };
    expect(small.value({ ...Object.fromEntries(large), ...ids })).toMatchObject(ids);
  });

  test.each(["PASSWORD=", "password='", "Bearer 1", "ghp_", KEY_HEADER])(
    "%j can run on for megabytes",
    (start) => {
      expect(createMasker().text(start + "a".repeat(8_000_000))).toMatch(/^.{0,10}\[masked\]$/);
    },
  );
});

describe("properties", () => {
  const piece = fc.oneof(
    fc.constantFrom(...TOKENS, ...ORDINARY, ...SETTINGS.map((line) => line.replace("§", PASSWORD))),
    fc.constantFrom(
      ...[...NAMES, ...PAIRS, ...COMMANDS, ...COLOURED].map((line) => line.replaceAll("§", PASSWORD)),
    ),
    fc.constantFrom(..."= : \" ' \\ token password [masked] [cut] --token 😀 ] 12".split(" "), " ", "\n"),
  );
  const text = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(""));
  const key = fc.oneof(fc.constantFrom("name", "value", "token", "[cut]", "__proto__", "1", GITHUB), text);
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.array(tie("json")),
      fc.dictionary(key, tie("json")),
    ),
  }));
  const maskers = fc.constantFrom(
    createMasker(),
    createMasker({ maxStringLength: 80, maxValueSize: 64 }),
    createMasker({ maxStringLength: 80, patterns: [/\d{2}/, /n\b/] }),
  );
  const runs = { seed: 7, numRuns: 200 };

  test("masking twice is masking once", () => {
    const property = fc.property(maskers, json, ({ value }, given) => {
      const once = JSON.stringify(value(given));
      expect(JSON.stringify(value(JSON.parse(once)))).toBe(once);
    });
    fc.assert(property, runs);
  });

  test("a field of a masked hook is that field masked alone", () => {
    const field = fc.oneof(json, fc.integer({ min: 60, max: 70 }).map(nested));
    const property = fc.property(maskers, field, field, ({ value }, tool_input, tool_response) => {
      const journal = value({ hook_event_name: "Post", tool_input, tool_response }) as JsonObject;
      expect(JSON.stringify([value(journal.tool_input), value(journal.tool_response)])).toBe(
        JSON.stringify([value(tool_input), value(tool_response)]),
      );
    });
    fc.assert(property, runs);
  });
});

import { parse } from "@decimalturn/toml-patch";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CodexSettings } from "../../src/agents/codex/wiring/settings.ts";
import { editJson, readJson } from "../../src/wiring/files/json-text.ts";

const HOME = "/absent/it's a home";
const settingsOf = (toml: string, json?: string): CodexSettings =>
  new CodexSettings(HOME, { "config.toml": toml, "hooks.json": json });

const SECTIONS = [
  "# A comment with [brackets]",
  "[tui] # kept\nbig = 9007199254740993\nratio = 1.0\nday = 1979-05-27",
  '[notes]\ntext = """\n[hooks.state]\n[[hooks.Interrupt]]\n"""\nlist = [\n  ["a"],\n]',
  '[hooks.state."/other/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:1"',
  '[[hooks.Stop]]\n# mine\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "make"',
  '[[hooks.PreToolUse]]\nmatcher = "Bash"\nhooks = [{ type = "command", command = "lint" }]',
  `[quotes] # was = """\nodd = '''say """ once'''`,
  "[projects.'/a/b c']\ntrust_level = 'trusted'",
];

test("hooks go into any arrangement of a config.toml, and come out leaving its bytes", () => {
  const layout = fc.record({
    sections: fc.shuffledSubarray(SECTIONS),
    gap: fc.constantFrom("\n", "\n\n"),
    end: fc.constantFrom("", "\n", "\n\n"),
    newline: fc.constantFrom("\n", "\r\n"),
  });
  const check = fc.property(layout, ({ sections, gap, end, newline }) => {
    const text = (['model = "x"', ...sections].join(gap) + end).replaceAll("\n", newline);
    const installed = settingsOf(text).withOurs();
    expect(installed.isWired()).toBe(true);
    expect(installed.texts["config.toml"]?.startsWith(text.trimEnd())).toBe(true);
    expect(installed.withoutOurs().texts["config.toml"]).toBe(text);
  });
  fc.assert(check, { seed: 5, numRuns: 20 });
});

test.for([
  '# mine\nhooks = { Stop = [{ hooks = [{ type = "command", command = "make" }] }] }\n',
  '[hooks]\nStop = [\n  { hooks = [{ type = "command", command = "make" }] }, # mine\n]\n',
  '[hooks]\nstate = { "a:stop:0:0" = { enabled = false } } # mine\n',
])("inline values are edited in place: %j", (text) => {
  const installed = settingsOf(text).withOurs();
  const removed = installed.withoutOurs().texts["config.toml"] as string;

  expect(installed.isWired()).toBe(true);
  expect(removed).toContain("# mine");
  expect(removed).not.toContain("turnscope");
  expect(parse(removed)).toMatchObject(parse(text));
});

test.for(["\n", "\r\n"])("a line appended after our last table outlives it, with %j", (newline) => {
  const line = `approval_policy = "never" # mine${newline}`;
  const { texts } = settingsOf(`model = "x"${newline}`).withOurs();
  const removed = settingsOf(texts["config.toml"] + line, texts["hooks.json"]).withoutOurs();
  const again = removed.withOurs();

  expect(removed.texts["config.toml"]).toContain(line);
  expect(removed.texts["config.toml"]).not.toContain("trusted_hash");
  expect(again.isWired()).toBe(true);
  expect(again.texts["config.toml"]).toContain(line);
});

test.for([
  '{ // Mine.\n"hooks": {}}',
  '{"hooks": {},}',
  '\uFEFF{"hooks": {}}',
  '{"$schema": "hooks.schema.json", "hooks": {}}',
  '{"hooks": {"Stop": [{"hooks": [{"type": "http"}]}]}}',
  '{"hooks": {"Stop": [{"hooks": [{"type": "command"}]}]}}',
])("hooks stay out of a hooks.json that Codex ignores: %j", (json) => {
  const installed = settingsOf("", json).withOurs();
  expect(installed.texts["hooks.json"]).toBe(json);
  expect(installed.isWired()).toBe(true);
});

test.for([
  'hooks = { Stop = [{ hooks = [{ command = "make # all" }] }] }  # mine\nmodel = "x" # too\n',
  "hooks = {} # mine\r\n",
  'hooks = { Stop = [\n  { hooks = [{ command = "make" }] },\n] } # mine',
])("the comment after an inline table stays where it is: %j", (text) => {
  const comment = /\}\s+# mine.*/s.exec(text)?.[0] as string;
  const installed = settingsOf(text, "// Codex ignores this file.").withOurs();
  const removed = installed.withoutOurs().texts["config.toml"] as string;

  expect(installed.isWired()).toBe(true);
  for (const edited of [installed.texts["config.toml"], removed])
    expect(edited?.slice(-comment.length)).toBe(comment);
  expect(removed).not.toContain("turnscope");
  expect(parse(removed)).toMatchObject(parse(text));
});

test("trust left at our position by a hook that is gone is replaced", () => {
  const stale = `[hooks.state."${HOME}/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:old"\nenabled = false\n`;
  expect(settingsOf(stale).withOurs().isWired()).toBe(true);
});

test.for([
  ['{"a": [1]}', ["a", 1]],
  ['\uFEFF{\r\n\t"a": [1], // one\r\n\t"b": 2, /* two */\r\n}', ["c"]],
  ['{ "a": [1 // one, two\n] }', ["a", 1]],
] as const)("an entry added to %j comes out again", ([text, path]) => {
  const added = editJson(text, { op: "add", path, value: { ours: true } }, "file");
  expect(JSON.stringify(readJson(added, "file"))).toContain('{"ours":true}');
  expect(editJson(added, { op: "remove", path }, "file")).toBe(text);
});

test("removing a JSON entry keeps the comments around it", () => {
  const text = '{"a": [ // first\n 1 /* a, b */, // second\n 2, 3]}';
  const without = (index: number): string => editJson(text, { op: "remove", path: ["a", index] }, "file");
  expect([0, 1].map((index) => readJson(without(index), "file").a)).toEqual([
    [2, 3],
    [1, 3],
  ]);
  for (const index of [0, 1]) expect(without(index)).toMatch(/first[\s\S]*a, b[\s\S]*second/);
});

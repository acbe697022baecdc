import { describe, expect, test } from "vitest";
import type { Observation, Signal } from "../../src/core/signals.ts";
import { createMasker } from "../../src/masking/masker.ts";
import { maskObservation } from "../../src/masking/observations.ts";
import { LAYOUTS } from "./kinds.ts";
import { RANDOM } from "./samples.ts";

/** Nothing but its file says that any of these is a secret. */
const FILES: readonly (readonly [path: string, content: string, secret: string])[] = [
  ["/home/dev/.pgpass", "db:7000:app:bob:§", "plainword"],
  ["/srv/.htpasswd", "bob:§", "rqXexS6ZhobKA"],
  ["/home/dev/.vault-token", "§", "plainword"],
  ["notes/db_password.txt", "§", "correct horse battery"],
  ["/run/secrets/db", "§", "plainword"],
  ["/home/dev/.ssh/id_ed25519", "§", RANDOM],
  ["config/master.key", "§", "0f3a9c1e7b5d"],
  ["/app/.env.production", "PORT=3000\nMAILER=§\nHOST=db1.example.test", RANDOM],
  ["/home/dev/.netrc", "password §", "plainword"],
  ["/home/dev/.codex/auth.json", '{\n  "access": "§"\n}', RANDOM],
];

/** Calls in the words of each agent, and their results. */
function calls(path: string, content: string): [input: object, result: unknown][] {
  const lines = content.split("\n");
  const added = lines.map((line) => `+${line}`);
  const shown = Object.values(LAYOUTS).map((layout) =>
    lines.map((line, index) => layout(line, index + 1)).join("\n"),
  );
  const patch = `*** Begin Patch\n*** Add File: ${path}\n${added.join("\n")}\n*** End Patch`;
  return [
    ...shown.map((text): [object, unknown] => [{ file_path: path }, text]),
    [{ file_path: path }, { type: "text", file: { filePath: path, content } }],
    [{ file_path: path, content }, { structuredPatch: [{ lines: added }] }],
    [{ file_path: path, old_string: content, new_string: content }, { originalFile: content }],
    [
      { path, edits: [{ oldText: content, newText: content }] },
      { content: [{ type: "text", text: content }] },
    ],
    [{ command: `cd /app && sudo cat ${path} 2>/dev/null` }, { stdout: content }],
    [{ command: ["bash", "-lc", `sed -n '1,80p' ${path}`] }, `Exit code: 0\nOutput:\n${content}\n`],
    [{ cmd: `head "${path}"` }, content],
    [{ input: `await tools.exec_command({ cmd: "cat ${path}" })` }, content],
    [{ command: `cat > ${path} <<'EOF'\n${content}\nEOF\nls` }, ""],
    [{ command: patch }, ""],
    [{ input: patch }, ""],
    [{ changes: { [`/${path}`]: { type: "add", content } } }, ""],
  ];
}

function observed(...signals: object[]): string {
  const masker = createMasker();
  const observation = (signal: object): Observation => ({
    source: "transcript",
    at: 1,
    signals: [signal as Signal],
  });
  return JSON.stringify(signals.map((signal) => maskObservation(masker, observation(signal), true)));
}

describe.each(FILES)("%s", (path, template, secret) => {
  const cases = calls(path, template.replace("§", secret));

  test("is masked in a call, and in a result that has only the call's id", () => {
    for (const [input, result] of cases) {
      const masked = observed(
        { type: "tool.start", id: "a", input },
        { type: "tool.end", id: "a", output: { result } },
      );
      expect(masked).not.toContain(secret);
      expect(masked).toContain(path);
    }
  });

  test("is masked in a hook, once and for all", () => {
    for (const [tool_input, tool_response] of cases) {
      const { value } = createMasker();
      const masked = value({ hook_event_name: "PostToolUse", tool_name: "Read", tool_input, tool_response });
      expect(JSON.stringify(masked)).not.toContain(secret);
      expect(masked).toMatchObject({ hook_event_name: "PostToolUse", tool_name: "Read" });
      expect(value(masked)).toEqual(masked);
    }
  });

  test("is masked in the history that goes to a model", () => {
    const content = template.replace("§", secret);
    const history = [
      { type: "tool_use", id: "a", input: { file_path: path } },
      { type: "tool_result", tool_use_id: "a", content },
      { type: "function_call", call_id: "b", arguments: JSON.stringify({ cmd: `cat ${path}` }) },
      { type: "function_call_output", call_id: "b", output: content },
    ];
    expect(JSON.stringify(createMasker().value(history))).not.toContain(secret);
  });

  test("keeps all but the secret", () => {
    const read = (content: string): object => ({ type: "text", file: { filePath: path, content } });
    expect(createMasker().value(read(template.replace("§", secret)))).toEqual(
      read(template.replace("§", "[masked]")),
    );
  });
});

test.each(["gh auth token", "printenv DB_PASSWORD", "echo $API_TOKEN", "op read op://a/b/c"])(
  "the output of %j is a secret",
  (command) => {
    expect(
      observed({ type: "tool.end", input: { command }, output: { result: "plainword\n" } }),
    ).not.toContain("plainword");
  },
);

test("what is echoed into a credential file is masked", () => {
  expect(createMasker().value({ command: 'echo "plainword" > ~/.vault-token && ls' })).toEqual({
    command: 'echo "[masked]" > ~/.vault-token && ls',
  });
});

test.each([
  "ssh -i ~/.ssh/id_rsa host ls",
  "cat ~/.ssh/id_rsa.pub",
  "cat .env.example",
  "grep -rn process.env src",
  "grep -rn password src/token",
  'curl -H "a: $(cat ~/.vault-token)" localhost',
  "gh auth token | docker login --password-stdin",
])("the output of %j stays", (command) => {
  expect(observed({ type: "tool.end", input: { command }, output: { result: RANDOM } })).toContain(RANDOM);
});

test("an id that is used again stands for its latest call", () => {
  const call = (path: string, result: string): object[] => [
    { type: "tool.start", id: "a", input: { path } },
    { type: "tool.end", id: "a", output: { result } },
  ];
  const masked = observed(...call(".vault-token", "first"), ...call("notes.txt", "second"));
  expect([masked.includes("first"), masked.includes("second")]).toEqual([false, true]);
});

test("a result in one line of JSON loses only the file's content", () => {
  const call = (secret: string): object => ({
    command: "cat password.txt",
    output: JSON.stringify({
      output: `${secret}\n`,
      admin: secret,
      metadata: { shell: "bash", exit_code: 0 },
    }),
  });
  expect(createMasker().value(call("hunter22"))).toEqual(call("[masked]"));
});

// The hook command's side of the gate, with real curl and a gateway that misbehaves.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import type { OnFault } from "../../src/policy/wire.ts";
import { curlConfig, hookScript } from "../../src/wiring/hook-command.ts";
import { scratch } from "../cli/running.ts";
import { systemProgram } from "./support/programs.ts";

async function hook(
  shell: string,
  onFault: OnFault | undefined,
  answer: RequestListener,
  env?: NodeJS.ProcessEnv,
) {
  systemProgram("curl");
  const reports: unknown[] = [];
  const server = createServer((request, response) => {
    const report = request.headers["x-turnscope-unjudged"];
    if (!report) return answer(request, response);
    reports.push(report);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());

  const folder = scratch();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const link = { url, gate: onFault && { onFault, timeoutSeconds: 2 } };
  writeFileSync(join(folder, "hook.sh"), hookScript(link, folder, "codex"));
  writeFileSync(join(folder, "curl.conf"), curlConfig(link, "codex"));
  const child = spawn(shell, [join(folder, "hook.sh"), "gate"], { env });
  child.stdin.on("error", () => {}).end("{}");
  const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
  expect(code).toBe(0);
  return { stdout, reports };
}

const FAULTS: [string, RequestListener][] = [
  ["transport", (request) => request.destroy()],
  ["timeout", () => {}],
  ["response", (_, response) => response.writeHead(401).end('{"error": {}}')],
  ["response", (_, response) => response.end()],
];

describe.each(["/bin/sh", "/bin/bash"])("under %s", (shell) => {
  it.each([undefined, "block"] as const)(
    "a verdict is printed byte for byte, with the gate %s",
    async (onFault) => {
      const body = JSON.stringify({
        reason: `%s \\n $(id) *\n{200} x-turnscope-verdict: allow ${"é".repeat(2 ** 19)}`,
      });
      const { stdout } = await hook(shell, onFault, (_, response) =>
        response.setHeader("X-Turnscope-Verdict", "deny").end(body),
      );
      expect(stdout === body).toBe(true);
    },
  );

  it.each(FAULTS)("a fault of the %s blocks, and is reported: case %#", async (origin, answer) => {
    const { stdout, reports } = await hook(shell, "block", answer);
    expect(JSON.parse(stdout).hookSpecificOutput).toMatchObject({
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringContaining(`nothing judged it (${origin})`),
    });
    await expect.poll(() => reports, { timeout: 30_000 }).toEqual([`block ${origin}`]);
  });

  it("a missing curl blocks", async () => {
    expect((await hook(shell, "block", () => {}, { PATH: scratch() })).stdout).toContain("(handler)");
  });
});

it.each(FAULTS)("a fault of the %s is silent when the gate fails open: case %#", async (origin, answer) => {
  const [open, ungated] = await Promise.all([
    hook("/bin/sh", "allow", answer),
    hook("/bin/sh", undefined, answer),
  ]);
  expect([open.stdout, ungated.stdout]).toEqual(["", ""]);
  await expect.poll(() => open.reports, { timeout: 30_000 }).toEqual([`allow ${origin}`]);
});

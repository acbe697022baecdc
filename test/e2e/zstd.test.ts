// Node 20 has no zstd, so this runs the gateway on a Node that has.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { listening } from "../agents/machine.ts";
import { CLI, scratch } from "../cli/running.ts";
import { TOKEN } from "../gateway/support/gateways.ts";
import { condaProgram } from "./support/programs.ts";

const BODY = '{"model":"m","messages":[{"role":"user","content":"Grüße"}]}';

test("serve reads a request in zstd, where Node can", async () => {
  const node = condaProgram("nodejs", "24", "node");
  const upstream = await listening((request, response) =>
    request.resume().on("end", () => response.end("{}")),
  );
  const state = scratch();
  const atof = join(state, "trace.jsonl");
  const flags = ["--no-transcripts", "--state", state, "--atof", atof, "--anthropic-base-url", upstream.url];
  const gateway = spawn(node, [CLI, "serve", "--port", "0", ...flags], {
    env: { HOME: state, TURNSCOPE_TOKEN: TOKEN },
  });
  onTestFinished(() => void gateway.kill("SIGKILL"));
  const url = /http:\/\/[\d.:]+/.exec(String(await once(gateway.stdout, "data")))?.[0];

  const compress = ["--eval", "process.stdout.write(zlib.zstdCompressSync(process.argv[1]))", BODY];
  const { stdout: body } = await promisify(execFile)(node, compress, { encoding: "buffer" });
  const headers = { "x-turnscope-token": TOKEN, "x-claude-code-session-id": "s", "content-encoding": "zstd" };
  await (await fetch(`${url}/v1/messages`, { method: "POST", headers, body })).text();
  gateway.kill();
  await once(gateway, "exit");

  expect(readFileSync(atof, "utf8")).toContain("Grüße");
});

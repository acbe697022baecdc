// The hook command needs curl, and so is tested here, against servers of the test's own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { curlConfig, hookScript } from "../../src/agents/hook-command.ts";
import type { Link } from "../../src/agents/link.ts";
import { freePort, listening } from "../agents/machine.ts";
import { scratch } from "../cli/running.ts";
import { systemProgram } from "./support/programs.ts";
import { eventually } from "./support/traces.ts";

const payloadOf = (size: number): string =>
  JSON.stringify({ text: `-@ %s \\n $(false) ünï ${"x".repeat(size)}` });
const QUIET = { code: 0, output: "" };

function hookWith(shell: readonly string[], payload: string, link: Link, env: NodeJS.ProcessEnv = {}) {
  const folder = scratch();
  writeFileSync(join(folder, "hook.sh"), hookScript(link, folder, "codex"));
  writeFileSync(join(folder, "curl.conf"), curlConfig(link, "codex"));
  const PATH = `${dirname(systemProgram("curl"))}:/usr/bin:/bin`;
  async function hook(mode: string): Promise<{ code: number; output: string }> {
    const child = spawn(shell[0] as string, [...shell.slice(1), join(folder, "hook.sh"), mode], {
      env: { PATH, HOME: folder, LANG: "C.UTF-8", ...env },
    });
    child.stdin.end(payload);
    // An agent waits for both streams to close, so nothing in the background may hold them.
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    return { code, output: stdout + stderr };
  }
  return { folder, hook };
}

function commandLines(): string {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, "utf8");
      } catch {
        return "";
      }
    })
    .join("\n");
}

describe.for([
  { way: "bash alone", shell: ["/bin/bash", "-p"], size: 100 },
  { way: "bash with a large payload", shell: ["/bin/bash", "-p"], size: 2_000_000 },
  { way: "sh and curl", shell: ["/bin/sh"], size: 100 },
])("$way", ({ shell, size }) => {
  const payload = payloadOf(size);
  const hookFor = (link: Link, env?: NodeJS.ProcessEnv) => hookWith(shell, payload, link, env);

  test.for(["open", "post", "gate"])(
    "%s sends the payload whole, shows no token and repeats no reply",
    async (mode) => {
      const token = `a"b\\${crypto.randomUUID()}`;
      const seen: object[] = [];
      const proxy = await listening((_, response) => response.end(`${seen.push({ proxied: true })}`));
      const { url } = await listening(async (request, response) => {
        const processes = commandLines();
        const shown = [processes.includes(folder), processes.includes(token)];
        seen.push({
          token: request.headers["x-turnscope-token"],
          whole: (await text(request)) === payload,
          shown,
        });
        response.end('{"decision": "block"}');
      });
      const { folder, hook } = hookFor({ url, token }, { http_proxy: proxy.url });

      expect(await hook(mode)).toEqual(QUIET);
      expect(seen).toEqual([{ token, whole: true, shown: [true, false] }]);
    },
  );

  test("a gateway that is down is started once, and no hook but a session's first waits for that", async () => {
    const notes = scratch();
    const hold = join(notes, "hold");
    writeFileSync(hold, "");
    const start = [
      "/bin/sh",
      "-c",
      `echo >> ${notes}/starts; while [ -e ${hold} ]; do sleep 0.1; done; false`,
    ];
    const { hook } = hookFor({ url: `http://127.0.0.1:${await freePort()}`, start, notes });

    for (const mode of ["post", "gate", "post"]) expect(await hook(mode)).toEqual(QUIET);
    await eventually(() => expect(readFileSync(join(notes, "starts"), "utf8")).toBe("\n"));
    rmSync(hold);

    expect(await hook("open")).toEqual(QUIET);
    expect(readFileSync(join(notes, "starts"), "utf8")).toBe("\n\n");
  });

  test("after one timeout, hooks are posted behind the agent's back until the gateway answers again", async () => {
    const posts: { whole: boolean }[] = [];
    const { url } = await listening(async (request, response) => {
      posts.push({ whole: (await text(request)) === payload });
      if (posts.length > 1) await returned.then(() => response.end());
    });
    const { folder, hook } = hookFor({ url });
    expect(await hook("post")).toEqual(QUIET);
    expect(existsSync(join(folder, "slow"))).toBe(true);

    // The gateway answers only once the hook has returned. A hook that waited would time out, and stay slow.
    const returned = hook("post");

    expect(await returned).toEqual(QUIET);
    await eventually(() => expect(existsSync(join(folder, "slow"))).toBe(false));
    expect(posts.map(({ whole }) => whole)).toEqual([true, true]);
  });

  test("a verdict from a gateway with a policy of its own is passed on", async () => {
    const verdict = '{"hookSpecificOutput":{"permissionDecision":"deny"}}';
    const { url } = await listening((request, response) =>
      request.resume().on("end", () => response.setHeader("x-turnscope-verdict", "deny").end(verdict)),
    );
    const { hook } = hookFor({ url });
    expect([await hook("gate"), await hook("post")]).toEqual([{ code: 0, output: verdict }, QUIET]);
  });
});

test.for([65_535, 65_536, 65_537, 65_538])("bash sends each byte of a payload of %i", async (size) => {
  // The last character lies across the place where bash stops reading and curl takes over.
  const start = '\u0001\u007f \\ \n\t"';
  const payload = `${start.padEnd(size - 3, "x")}日`;
  const bodies: string[] = [];
  const { url } = await listening(async (request, response) => {
    bodies.push(await text(request));
    response.end();
  });

  expect(await hookWith(["/bin/bash", "-p"], payload, { url }).hook("post")).toEqual(QUIET);
  expect([Buffer.byteLength(payload), bodies]).toEqual([size, [payload]]);
});

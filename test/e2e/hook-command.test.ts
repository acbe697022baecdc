// The hook command needs curl, and so is tested here, against servers of the test's own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import type { RequestListener } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { commandHandler, curlConfig, hookScript } from "../../src/wiring/hook-command.ts";
import { gateSettings, type Link, socketAddress } from "../../src/wiring/link.ts";
import { listening, listeningAt } from "../agents/machine.ts";
import { scratch } from "../cli/running.ts";
import { systemProgram } from "./support/programs.ts";
import { eventually } from "./support/traces.ts";

const payloadOf = (size: number): string =>
  JSON.stringify({ text: `-@ %s \\n $(false) ünï ${"x".repeat(size)}` });
const QUIET = { code: 0, output: "" };

const EVENTS = { open: "SessionStart", gate: "PreToolUse", post: "PostToolUse" };

async function onSocket(listener?: RequestListener): Promise<Link> {
  const socket = join(scratch(), "gateway.sock");
  await listeningAt(socket, listener);
  return socketAddress(socket);
}

const onPort = async (listener?: RequestListener): Promise<Link> => ({
  url: (await listening(listener)).url,
});

function hookWith(shell: string, payload: string, link: Link, env: NodeJS.ProcessEnv = {}) {
  const folder = scratch();
  writeFileSync(join(folder, "hook.sh"), hookScript(link, folder, "codex"));
  writeFileSync(join(folder, "curl.conf"), curlConfig(link, "codex"));
  writeFileSync(join(folder, ".curlrc"), `trace-ascii = "${folder}/traced"\n`);
  const PATH = `${dirname(systemProgram("curl"))}:/usr/bin:/bin`;
  async function hook(mode: string): Promise<{ code: number; output: string }> {
    const { command } = commandHandler(folder, EVENTS[mode], link.gate);
    // bash is /bin/sh on macOS.
    const child = spawn("/bin/sh", ["-c", command.replace("/bin/sh", shell)], {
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
  { way: "sh and a socket", shell: "/bin/sh", size: 100, serve: onSocket },
  { way: "bash, a socket and a large payload", shell: "/bin/bash --posix", size: 2_000_000, serve: onSocket },
  { way: "sh and a port", shell: "/bin/sh", size: 100, serve: onPort },
])("$way", ({ shell, size, serve }) => {
  const payload = payloadOf(size);
  const hookFor = (link: Link, env?: NodeJS.ProcessEnv) => hookWith(shell, payload, link, env);

  test.for(["open", "post", "gate"])(
    "%s sends the payload whole, shows no token and repeats no reply",
    async (mode) => {
      const token = `a"b\\${crypto.randomUUID()}`;
      const seen: object[] = [];
      const proxy = await listening((_, response) => response.end(`${seen.push({ proxied: true })}`));
      const address = await serve(async (request, response) => {
        const processes = commandLines();
        const shown = [processes.includes(folder), processes.includes(token)];
        seen.push({
          token: request.headers["x-turnscope-token"],
          whole: (await text(request)) === payload,
          shown,
        });
        response.end('{"decision": "block"}');
      });
      const { folder, hook } = hookFor(
        { ...address, token },
        { http_proxy: proxy.url, ALL_PROXY: proxy.url },
      );

      expect(await hook(mode)).toEqual(QUIET);
      expect(seen).toEqual([{ token, whole: true, shown: [true, false] }]);
      expect(existsSync(join(folder, "traced"))).toBe(false);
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
    const { hook } = hookFor({ ...socketAddress(join(notes, "gateway.sock")), start, notes });

    for (const mode of ["post", "gate", "post"]) expect(await hook(mode)).toEqual(QUIET);
    await eventually(() => expect(readFileSync(join(notes, "starts"), "utf8")).toBe("\n"));
    rmSync(hold);

    expect(await hook("open")).toEqual(QUIET);
    expect(readFileSync(join(notes, "starts"), "utf8")).toBe("\n\n");
  });

  test("after one timeout, hooks are posted behind the agent's back until the gateway answers again", async () => {
    const posts: { whole: boolean }[] = [];
    const link = await serve(async (request, response) => {
      posts.push({ whole: (await text(request)) === payload });
      if (posts.length > 1) await returned.then(() => response.end());
    });
    const { folder, hook } = hookFor(link);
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
    const link = await serve((request, response) =>
      request.resume().on("end", () => response.setHeader("x-turnscope-verdict", "deny").end(verdict)),
    );
    const { hook } = hookFor(link);
    expect([await hook("gate"), await hook("post")]).toEqual([{ code: 0, output: verdict }, QUIET]);
  });

  describe.for<[string, (folder: string) => unknown]>([
    ["the script", (folder) => rmSync(join(folder, "hook.sh"))],
    ["the script's text", (folder) => writeFileSync(join(folder, "hook.sh"), "")],
    ["the folder", (folder) => rmSync(folder, { recursive: true })],
    ["curl's settings", (folder) => rmSync(join(folder, "curl.conf"))],
  ])("without %s", ([, remove]) => {
    test.for([undefined, "allow", "block"] as const)(
      "only a gate that blocks speaks: %s",
      async (onFault) => {
        const link = await serve((_, response) => response.setHeader("x-turnscope-verdict", "allow").end());
        const { folder, hook } = hookFor({ ...link, gate: onFault && gateSettings(onFault) });
        remove(folder);

        const refusal = { code: 0, output: expect.stringMatching(/^\{.*"deny".*To mend it.*\}$/) };
        expect([await hook("open"), await hook("post"), await hook("gate")]).toEqual([
          QUIET,
          QUIET,
          onFault === "block" ? refusal : QUIET,
        ]);
      },
    );
  });
});

test("a socket is reached in a folder whose path is long and odd, and never through a link", async () => {
  const bodies: string[] = [];
  const { socket = "" } = await onSocket(async (request, response) => {
    bodies.push(await text(request));
    response.end();
  });
  const moved = join(scratch(), `-it's "$HOME" \\ *\n日 ${"x".repeat(150)}`);
  renameSync(dirname(socket), moved);
  const linked = join(scratch(), "gateway.sock");
  symlinkSync(join(moved, "gateway.sock"), linked);

  for (const path of [join(moved, "gateway.sock"), linked])
    expect(await hookWith("/bin/sh", path, socketAddress(path)).hook("post")).toEqual(QUIET);

  expect(bodies).toEqual([join(moved, "gateway.sock")]);
});

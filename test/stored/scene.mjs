// A recording that is played in steps: a release takes the first ones, and today's code carries on from what it stored.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";

export const RECORDINGS = {
  "claude-code": "claude-code/06-subagents",
  codex: "codex/06-subagents",
  pi: "pi/03-retry",
};
export const TOKEN = "open-sesame";
/** The share of a recording's hooks that the release has seen. */
export const STORED_SHARE = 0.6;

/** Stored files hold paths, byte offsets and hashes of themselves, so they are put back where they were made. */
export const rootOf = (release, name) => `/tmp/turnscope-${release}/${name}`;

export const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();

const linesOf = (path) => readFileSync(path, "utf8").split(/(?<=\n)/);

export class Scene {
  constructor(root, agent, packageRoot = resolve(".")) {
    const { bin } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));
    this.cli = join(packageRoot, bin.turnscope);
    this.root = root;
    this.recording = resolve("fixtures", RECORDINGS[agent]);
    this.lines = linesOf(join(this.recording, "hooks.jsonl"));
    this.hooks = this.lines.map((line) => JSON.parse(line));
    this.state = join(root, "state");
    this.home = join(root, "agent-home");
    this.log = join(root, "hooks.jsonl");
    this.atof = join(root, "trace.atof.jsonl");
  }

  countAt(share) {
    return Math.round(this.hooks.length * share);
  }

  /** Lets the hook log and the transcripts grow to what they were before hook number `count`. */
  growTo(count) {
    const until = count < this.hooks.length ? Date.parse(this.hooks[count].ts) : Infinity;
    grow(this.log, this.lines.slice(0, count));
    const source = join(this.recording, "agent-home");
    for (const name of filesUnder(source)) {
      const lines = linesOf(join(source, name));
      const later = lines.findIndex((line) => Date.parse(JSON.parse(line).timestamp) >= until);
      if (later !== 0) grow(join(this.home, name), later < 0 ? lines : lines.slice(0, later));
    }
  }

  /** Starts Node with a clock that stands `minutes` after the recording. */
  node(args, minutes) {
    const CLOCK = new Date(Date.parse(this.hooks.at(-1).ts) + minutes * 60_000).toISOString();
    const env = { CLOCK, HOME: join(this.root, "home"), TURNSCOPE_TOKEN: TOKEN };
    const child = spawn(process.execPath, ["--import", resolve("test/stored/clock.mjs"), ...args], { env });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
    return { child, result: once(child, "close").then(([code]) => ({ code, ...output })) };
  }

  batch(command, minutes, ...flags) {
    const own = command === "replay" ? [this.log] : [];
    const shared = ["--state", this.state, "--agent-home", this.home, "--atof", this.atof];
    return this.node([this.cli, command, ...own, ...shared, ...flags], minutes).result;
  }

  async serve(otlp, minutes) {
    const flags = ["--state", this.state, "--agent-home", this.home, "--atof", this.atof, "--otlp", otlp];
    const { child, result } = this.node([this.cli, "serve", "--port", "0", "--json", ...flags], minutes);
    const early = result.then(({ stderr }) => Promise.reject(new Error(`serve ended: ${stderr}`)));
    const { url } = JSON.parse(await Promise.race([once(child.stdout, "data"), early]));
    const post = async (from, to) => {
      for (const [index, { agent, ts, headers, payload }] of this.hooks.slice(from, to).entries()) {
        this.growTo(from + index);
        const response = await fetch(`${url}/hooks/${agent}`, {
          method: "POST",
          headers: { "x-turnscope-token": TOKEN, "x-turnscope-time": ts, ...headers },
          body: JSON.stringify(payload),
        });
        if (!response.ok) throw new Error(`A hook was answered with ${response.status}.`);
      }
      this.growTo(to);
    };
    return { child, result, post };
  }
}

function grow(path, lines) {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path)) writeFileSync(path, "");
  appendFileSync(path, Buffer.from(lines.join("")).subarray(statSync(path).size));
}

/** The user's own files, which an uninstall must give back. */
export const USER_FILES = {
  ".codex/hooks.json":
    '{\n\t"hooks": {\n\t\t"Stop": [{ "hooks": [{ "type": "command", "command": "make test" }] }]\n\t}\n}',
  ".codex/config.toml": '# Mine.\nmodel   = "gpt-5.5" # aligned\n',
  ".claude/settings.json": '{"model": "opus"}',
  ".pi/agent/extensions/mine.ts": "export default () => {}",
};

// Saves what a release stores: node test/stored/record.mjs BUILT_CHECKOUT_OF_THE_RELEASE
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { filesUnder, RECORDINGS, rootOf, Scene, STORED_SHARE, USER_FILES } from "./scene.mjs";

const checkout = resolve(process.argv[2]);
const { version, bin } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
/** What the tests lay out again by themselves, and locks, which name a process. */
const NOT_STORED = /^(?:agent-home\/|hooks\.jsonl|package\/|bin\/)|\/lock\//;
const CHECKPOINT_WAIT_MS = 36_000;

async function record(name, make) {
  const root = rootOf(version, name);
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  await make(root);
  const files = filesUnder(root)
    .filter((path) => !NOT_STORED.test(path))
    .map((path) => ({
      path,
      mode: (statSync(join(root, path)).mode & 0o777).toString(8),
      text: readFileSync(join(root, path), "utf8"),
    }));
  mkdirSync(`fixtures/stored/${version}`, { recursive: true });
  writeFileSync(`fixtures/stored/${version}/${name}.json`, `${JSON.stringify(files, null, 1)}\n`);
  rmSync(root, { recursive: true });
}

/** Killed with a checkpoint of open scopes, a journal that goes on past it, and spans that no collector took. */
async function gateway(scene) {
  const collector = createServer((_, response) => response.writeHead(503).end());
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const { child, result, post } = await scene.serve(`http://127.0.0.1:${collector.address().port}`, 0);
  await post(0, scene.countAt(0.4));
  await sleep(CHECKPOINT_WAIT_MS);
  await post(scene.countAt(0.4), scene.countAt(STORED_SHARE));
  await sleep(3000);
  child.kill("SIGKILL");
  await result;
  collector.close();
}

async function batch(scene, command) {
  scene.growTo(scene.countAt(STORED_SHARE));
  const { code, stderr } = await scene.batch(command, 0, "--html", join(scene.root, "page.html"));
  if (code !== 0) throw new Error(stderr);
}

async function snapshot(scene) {
  const { atofExporter, createNormalizer } = await import(join(checkout, "dist/index.js"));
  const exporters = [atofExporter({ path: scene.atof })];
  const normalizer = createNormalizer({ exporters, transcripts: scene.home, timers: false });
  scene.growTo(scene.countAt(STORED_SHARE));
  for (const { agent, payload, ts, headers } of scene.hooks.slice(0, scene.countAt(STORED_SHARE)))
    normalizer.ingest(agent, payload, { time: ts, headers });
  await normalizer.shutdown({ keepOpen: true });
  writeFileSync(join(scene.root, "snapshot.json"), JSON.stringify(normalizer.snapshot()));
}

/** Hooks name the package and Node by their real paths, so both are copied to where a test can put today's. */
function install(root, ...flags) {
  for (const name of ["dist", "src", "package.json"])
    cpSync(join(checkout, name), join(root, "package", name), { recursive: true });
  symlinkSync(join(checkout, "node_modules"), join(root, "package/node_modules"));
  cpSync(process.execPath, join(root, "bin/node"));
  for (const [path, text] of Object.entries(USER_FILES)) {
    mkdirSync(dirname(join(root, "home", path)), { recursive: true });
    writeFileSync(join(root, "home", path), text);
  }
  const env = { HOME: join(root, "home"), TURNSCOPE_STATE: join(root, "state"), PATH: "/usr/bin:/bin" };
  const command = [join(root, "package", bin.turnscope), "install", "all", "--port", "24040", ...flags];
  execFileSync(join(root, "bin/node"), command, { env, cwd: root });
}

await Promise.all(
  Object.keys(RECORDINGS).flatMap((agent) => {
    const sceneAt = (root) => new Scene(root, agent, checkout);
    return [
      record(`gateway-${agent}`, (root) => gateway(sceneAt(root))),
      record(`replay-${agent}`, (root) => batch(sceneAt(root), "replay")),
      record(`import-${agent}`, (root) => batch(sceneAt(root), "import")),
      record(`snapshot-${agent}`, (root) => snapshot(sceneAt(root))),
    ];
  }),
);
await record("install", (root) => install(root, "--atof", "trace.atof.jsonl", "--attr", "team=blue"));

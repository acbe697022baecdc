import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { CLI } from "../cli/running.ts";
import { isolatedNetwork, type Network } from "./support/network.ts";
import { CACHE, condaProgram, systemProgram } from "./support/programs.ts";
import { RECEIVER, receivedSpans, startReceiver } from "./support/receiver.ts";

const BRIDGE = "http://127.0.0.1:4418";
const JAEGER = "http://127.0.0.1:16686";
const PATIENCE = { timeout: 60_000, interval: 100 };

const RETRIED = "fixtures/pi/03-retry/native-events.jsonl";
const LOGS = readdirSync("fixtures", { recursive: true, encoding: "utf8" })
  .filter((path) => ["hooks.jsonl", "native-events.jsonl"].includes(basename(path)))
  .map((path) => join("fixtures", path))
  .sort();

interface Trace {
  traceID: string;
  warnings: string[] | null;
  spans: {
    operationName: string;
    warnings: string[] | null;
    references: unknown[];
    tags: { key: string; value: unknown }[];
  }[];
}

interface AtofEnd {
  uuid: string;
  metadata: { scope_role: string };
}

const scratch = mkdtempSync(join(tmpdir(), "turnscope-jaeger-"));
let network: Network;

beforeAll(async () => {
  network = await isolatedNetwork();
});

afterAll(() => {
  network?.close();
  rmSync(scratch, { recursive: true, force: true });
});

/** Replays a log to a URL, and returns the ends of its scopes, each of which should have become a span. */
async function replay(log: string, url: string, ...flags: string[]): Promise<AtofEnd[]> {
  const args = [CLI, "replay", log, "--otlp", url, "--atof", "-", ...flags];
  const { code, stdout, stderr } = await network.run(process.execPath, args, { env: { HOME: scratch } });
  expect(code, stderr).toBe(0);
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  return events.filter((event) => event.scope_category === "end");
}

function traceIdsOf(ends: AtofEnd[]): string[] {
  return ends
    .filter((end) => end.metadata.scope_role === "session")
    .map((end) => end.uuid.replaceAll("-", ""));
}

describe("the Collector's OTLP receiver", () => {
  beforeAll(() => startReceiver(network, scratch));

  it("accepts every span of every recording, with content and without", async () => {
    expect(LOGS.length).toBeGreaterThan(40);
    let sent = 0;
    for (const log of LOGS) sent += (await replay(log, RECEIVER, "--content")).length;
    sent += (await replay(RETRIED, RECEIVER, "--trace-per", "run")).length;
    await expect.poll(() => receivedSpans(network), PATIENCE).toEqual([sent, 0]);
  });
});

describe("Jaeger", () => {
  const sent = new Map<string, AtofEnd[]>();
  const idsOf = (log: string): string[] => traceIdsOf(sent.get(log) ?? []);
  const FAILED_TOOLS = "fixtures/claude-code/02-parallel-tools/hooks.jsonl";
  const CALM = "fixtures/pi/01-simple/native-events.jsonl";
  const OTHERS_RETRIED = "fixtures/pi/03b-retry-openai/native-events.jsonl";
  const OTHERS_FAILED_TOOLS = "fixtures/pi/02-parallel/native-events.jsonl";

  async function traces(path: string): Promise<Trace[]> {
    return JSON.parse(await network.get(`${JAEGER}/api/traces${path}`)).data;
  }

  async function search(tags: Record<string, string>, since = 1): Promise<string[]> {
    const query = {
      service: "turnscope",
      start: `${since}`,
      end: "9000000000000000",
      tags: JSON.stringify(tags),
    };
    return (await traces(`?${new URLSearchParams(query)}`)).map((trace) => trace.traceID.padStart(32, "0"));
  }

  beforeAll(async () => {
    const ports = [
      "--collector.zipkin.host-port=127.0.0.1:9411",
      "--query.http-server.host-port=127.0.0.1:16686",
    ];
    network.serve(condaProgram("jaeger-all-in-one", "1.31.0"), ports);
    network.serve(process.execPath, [
      "test/e2e/support/otlp-to-zipkin.mjs",
      "4418",
      "http://127.0.0.1:9411/api/v2/spans",
    ]);
    for (const url of [JAEGER, BRIDGE]) await vi.waitFor(() => network.get(url), PATIENCE);

    const users = {
      "user-1": [RETRIED, FAILED_TOOLS, CALM],
      "user-2": [OTHERS_RETRIED, OTHERS_FAILED_TOOLS],
    };
    for (const [user, logs] of Object.entries(users)) {
      for (const log of logs) sent.set(log, await replay(log, BRIDGE, "--attr", `user.id=${user}`));
    }
    // Jaeger stores spans some time after it has answered.
    for (const [log, ends] of sent) {
      const stored = async (): Promise<void> => {
        const found = await Promise.all(idsOf(log).map((id) => traces(`/${id}`)));
        expect(found.flat().flatMap((trace) => trace.spans)).toHaveLength(ends.length);
      };
      await vi.waitFor(stored, PATIENCE);
    }
  });

  it("holds a retried session as one tree with no warnings", async () => {
    const truth = JSON.parse(readFileSync(join(dirname(RETRIED), "truth.json"), "utf8"));
    const [{ spans, warnings }] = (await traces(`/${idsOf(RETRIED)}`)) as [Trace];
    const named = (name: string): Trace["spans"] =>
      spans.filter((span) => span.operationName.startsWith(name));
    const failed = named("chat").filter((span) => span.tags.some(({ key }) => key === "error"));

    expect([warnings, ...spans.map((span) => span.warnings)].filter(Boolean)).toEqual([]);
    expect(spans.filter((span) => span.references.length === 0)).toEqual(named("session"));
    expect(named("invoke_agent")).toHaveLength(truth.prompts);
    expect(named("turn")).toHaveLength(truth.turns);
    expect(named("execute_tool")).toHaveLength(truth.tools.length);
    expect(failed).toHaveLength(
      truth.llm_calls.filter((call: { outcome: string }) => call.outcome === "error").length,
    );
  });

  it("finds one user's retried runs by tag", async () => {
    expect(await search({ "user.id": "user-1", "turnscope.retried": "true" })).toEqual(idsOf(RETRIED));
    expect(await search({ "user.id": "user-2", "turnscope.retried": "true" })).toEqual(idsOf(OTHERS_RETRIED));
  });

  it("finds one user's failed tools by tag", async () => {
    const failedTool = { "turnscope.scope_role": "tool", "turnscope.outcome": "error" };
    expect(await search({ "user.id": "user-1", ...failedTool })).toEqual(idsOf(FAILED_TOOLS));
    expect(await search({ "user.id": "user-2", ...failedTool })).toEqual(idsOf(OTHERS_FAILED_TOOLS));
  });

  it("finds an old log in the last hour once it is shifted to now", async () => {
    const hourAgo = (Date.now() - 3_600_000) * 1000;
    const ends = await replay(RETRIED, BRIDGE, "--attr", "user.id=user-3", "--shift-to-now");
    await expect.poll(() => search({ "user.id": "user-3" }, hourAgo), PATIENCE).toEqual(traceIdsOf(ends));
  });

  it("draws the retried session", async () => {
    const screenshot = join(CACHE, "jaeger.png");
    rmSync(screenshot, { force: true });
    const flags = [
      "--headless",
      // Inside the namespace every user is root, and as root Chromium does not start with its sandbox.
      "--no-sandbox",
      "--disable-gpu",
      "--disable-background-networking",
      "--hide-scrollbars",
      `--user-data-dir=${join(scratch, "chromium")}`,
      "--virtual-time-budget=15000",
      "--window-size=1300,755",
      `--screenshot=${screenshot}`,
      "--dump-dom",
    ];
    const page = `${JAEGER}/trace/${idsOf(RETRIED)}`;
    const { stdout } = await network.run(systemProgram("chromium"), [...flags, page], {
      env: { HOME: scratch },
    });
    for (const shown of [
      "invoke_agent pi",
      "chat mock-claude",
      "execute_tool read",
      "SpanBarRow--errorIcon",
    ]) {
      expect(stdout.includes(shown), shown).toBe(true);
    }
    expect(existsSync(screenshot)).toBe(true);
  });
});

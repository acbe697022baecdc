import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { waitForUpdate } from "@pydantic/genai-prices";
import { describe, expect, onTestFinished, test } from "vitest";
import { createGateway } from "../../../src/api/gateway.ts";
import { createTap } from "../../../src/api/models.ts";
import { eventsOf, scratch, turnscope } from "../../cli/running.ts";

const tokens = (input_tokens) => ({ input_tokens, output_tokens: input_tokens / 10 });

/** A Claude Code session with one prompt and one reply for each `[day, model, usage]`. */
function homeWith(...calls) {
  const home = scratch();
  const sessionId = "11111111-1111-4111-8111-111111111111";
  const rows = calls.flatMap(([day, model, usage], n) => [
    { type: "user", uuid: `u${n}`, timestamp: `${day}T10:00:00Z`, message: { role: "user", content: "Go" } },
    {
      type: "assistant",
      uuid: `a${n}`,
      timestamp: `${day}T10:00:02Z`,
      message: {
        id: `msg_${n}`,
        model,
        content: [{ type: "text", text: "Done" }],
        stop_reason: "end_turn",
        usage,
      },
    },
  ]);
  mkdirSync(join(home, "projects/-demo"), { recursive: true });
  const lines = rows.map((row) => `${JSON.stringify({ ...row, sessionId, cwd: "/demo" })}\n`);
  writeFileSync(join(home, `projects/-demo/${sessionId}.jsonl`), lines.join(""));
  return ["import", "--agent-home", home];
}

const reportOf = async (args, env = {}) => JSON.parse((await turnscope([...args, "--json"], "", env)).stdout);

test("--since counts only what lies in the window, and leaves the trace whole", async () => {
  const model = "claude-opus-5-6";
  const args = homeWith(["2026-11-01", model, tokens(100_000)], ["2026-12-01", model, tokens(1000)]);
  args.push("--since", "2026-11-30");
  expect((await reportOf(args)).usage).toMatchObject([{ runs: 1, input_tokens: 1000, cost_usd: 0.006 }]);
  const events = eventsOf((await turnscope([...args, "--atof", "-"])).stdout);
  expect(events.filter(({ metadata }) => metadata.usage)).toHaveLength(2);
});

test("--since tells a price that the table lacks from one that only the traces lack", async () => {
  const args = homeWith(["2026-11-01", "old", tokens(10)], ["2026-12-01", "new", tokens(10)]);
  args.push("--since", "2026-11-30");
  expect((await reportOf(args)).unpriced).toMatchObject([{ model: "new" }]);
  expect((await turnscope(args)).stdout).toMatch(
    /^Cost leaves out .*: new \(1 call\)\..*\nBefore the table's window, .*: old \(1 call\)\./m,
  );
});

test("a missing price is named, with its tier and the remedy", async () => {
  const fast = { ...tokens(10), speed: "fast" };
  const args = homeWith(["2026-12-01", "mine", tokens(10)], ["2026-12-02", "claude-sonnet-4-6", fast]);
  expect((await turnscope(args)).stdout).toContain(
    "mine (1 call), claude-sonnet-4-6 in the fast tier (1 call). Run turnscope prices",
  );
  expect((await reportOf(args)).unpriced).toMatchObject([
    { model: "mine", calls: 1, remedy: expect.stringContaining("--prices FILE") },
    { model: "claude-sonnet-4-6", service_tier: "fast" },
  ]);
});

test.each([
  ['{\n"m": {"input": 1, "output": 2},\n}', ":3:1: Not valid JSON: property name expected. Remove the comma"],
  ['{\n// mine\n"m": {"input": 1, "output": 2}}', ":2:1: Not valid JSON: invalid comment"],
  ['{\n"m": {"input": "$1", "output": 2}}', ":2:16: m.input: Invalid input: expected number"],
  ['{\n"m": {"input": 1, "outptu": 2}}', ':2:29: m.outptu: Unrecognized key: "outptu"'],
  ['{"m": {"input": 1, "output": 2},\n"m": {"input": 3, "output": 4}}', ':2:1: The key "m" is repeated'],
])("the prices %j are refused with their place", async (text, message) => {
  const path = join(scratch(), "prices.json");
  writeFileSync(path, text);
  const { code, stderr } = await turnscope([...homeWith(), "--prices", path]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

describe("prices", () => {
  const NEW = { id: "claude-opus-9", match: { equals: "claude-opus-9" } };
  const listWith = (prices) => [{ id: "anthropic", models: [{ ...NEW, prices }] }];
  const LIST = listWith([
    { prices: { input_mtok: 1, output_mtok: 10 } },
    { constraint: { start_date: "2026-11-01" }, prices: { input_mtok: 2, output_mtok: 20 } },
  ]);

  async function refresh(env, body, status = 200, ...flags) {
    const server = createServer((_, response) =>
      response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body)),
    );
    onTestFinished(() => server.close().closeAllConnections());
    await once(server.listen(0, "127.0.0.1"), "listening");
    return turnscope(
      ["prices", "--url", `http://127.0.0.1:${server.address().port}/data.json`, ...flags],
      "",
      env,
    );
  }

  const costOfNew = async (env) =>
    (await reportOf(homeWith(["2026-12-01", NEW.id, tokens(100_000)]), env)).usage[0].cost_usd;

  test("gives later commands a new model's price, until --reset", async () => {
    const env = { HOME: scratch() };
    expect((await refresh(env, LIST)).stdout).toContain("Saved 1 new or changed price in");
    expect(await costOfNew(env)).toBe(0.4);
    await turnscope(["prices", "--reset"], "", env);
    expect(await costOfNew(env)).toBeUndefined();
  });

  test("a command with --state uses the later of that directory's prices and the user's", async () => {
    const [state, env] = [scratch(), { HOME: scratch() }];
    const cost = async () => {
      const args = [...homeWith(["2026-12-01", NEW.id, tokens(100_000)]), "--state", state, "--resend"];
      return (await reportOf(args, env)).usage[0].cost_usd;
    };
    await refresh(env, LIST, 200, "--state", state);
    expect([await cost(), await costOfNew(env)]).toEqual([0.4, undefined]);
    await refresh(env, listWith({ input_mtok: 1, output_mtok: 10 }));
    expect(await cost()).toBe(0.2);
  });

  test("accepts the library's whole list, and finds no change in it", async () => {
    expect((await refresh({ HOME: scratch() }, await waitForUpdate())).stdout).toContain("Saved 0 new");
  });

  test.each([
    ["answered 503", LIST, 503],
    ["not a genai-prices list", "<html>", 200],
    ["[0].models[0].prices", listWith({ input_mtok: -1 }), 200],
    ["larger than 8 MiB", " ".repeat(9 * 2 ** 20), 200],
  ])("keeps the saved prices after: %s", async (message, body, status) => {
    const env = { HOME: scratch() };
    await refresh(env, LIST);
    const { code, stderr } = await refresh(env, body, status);
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
    expect(await costOfNew(env)).toBe(0.4);
  });

  test("a journal replays to its own costs, whatever has been saved since", async () => {
    const [state, env] = [scratch(), { HOME: scratch() }];
    const atof = join(scratch(), "live.jsonl");
    const gateway = createGateway({ state, atof, publishedPrices: LIST, transcripts: false });
    const call = createTap(gateway).start({ url: "/v1/messages", body: { model: NEW.id } });
    call.respond(200);
    call.write(JSON.stringify({ id: "msg_a", content: [], usage: tokens(100_000) }));
    call.end();
    await gateway.close();
    await refresh(env, listWith({ input_mtok: 50, output_mtok: 50 }));
    const replayed = await turnscope(["replay", join(state, "journal"), "--atof", "-"], "", env);
    const costs = (text) => eventsOf(text).flatMap(({ metadata }) => metadata.cost_usd ?? []);
    expect([costs(readFileSync(atof, "utf8")), costs(replayed.stdout)]).toEqual([[0.4], [0.4]]);
  });
});

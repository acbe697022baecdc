import { expect, test } from "vitest";
import { tapped } from "../support/traffic.ts";

async function callsOf(url, events, { headers = {}, body = {} } = {}) {
  const rig = tapped();
  const call = rig.tap.start({ url, headers: { "x-turnscope-session-id": "s", ...headers }, body });
  call.respond(200);
  for (const event of events) call.write(`data: ${JSON.stringify(event)}\n\n`);
  call.end();
  return (await rig.finish())
    .ends("llm")
    .map(({ start, metadata }) => ({ model: start.model, ...metadata }))
    .sort((a, b) => a.response_id.localeCompare(b.response_id));
}

const tokens = (input_tokens, output_tokens) => ({ input_tokens, output_tokens });
const message = (usage, ...between) =>
  callsOf("/v1/messages", [
    { type: "message_start", message: { id: "msg_a", model: "asked", usage: tokens(1, 1) } },
    ...between,
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
    { type: "message_stop" },
  ]);

test("Anthropic's speed, place and searches reach the call's end", async () => {
  const terms = { speed: "fast", inference_geo: "us", server_tool_use: { web_search_requests: 3 } };
  expect(await message({ ...tokens(9, 2), service_tier: "standard", ...terms })).toMatchObject([
    { service_tier: "fast", inference_geo: "us", web_searches: 3 },
  ]);
  const [plain] = await message({ ...tokens(9, 2), service_tier: "standard", speed: "standard" });
  expect(plain).not.toHaveProperty("service_tier");
});

test("an advisor's and a compaction's iterations are calls of their own", async () => {
  const iterations = [
    { type: "compaction", ...tokens(900, 30) },
    { type: "message", ...tokens(10, 1) },
    { type: "advisor_message", model: "wiser", ...tokens(500, 20) },
    { type: "message", ...tokens(10, 1) },
  ];
  expect(await message({ ...tokens(20, 2), iterations })).toMatchObject([
    { model: "asked", response_id: "msg_a", usage: tokens(20, 2) },
    { model: "asked", response_id: "msg_a/0", purpose: "compaction", usage: tokens(900, 30) },
    { model: "wiser", response_id: "msg_a/2", purpose: "advisor", usage: tokens(500, 20) },
  ]);
});

test.each([
  [0, []],
  [7, [{ model: "asked", purpose: "declined", usage: tokens(50, 7) }]],
])("a fallback answers after a model that wrote %i tokens", async (written, declined) => {
  const iterations = [
    { type: "message", model: "asked", ...tokens(50, written) },
    { type: "fallback_message", model: "other", ...tokens(60, 9) },
  ];
  const block = { type: "fallback", from: { model: "asked" }, to: { model: "other" } };
  const calls = await message(
    { ...tokens(60, 9), iterations },
    { type: "content_block_start", index: 0, content_block: block },
  );
  expect(calls).toMatchObject([{ model: "other", usage: tokens(60, 9) }, ...declined]);
});

const items = ["search", "open_page", "search"].map((type) => ({
  type: "web_search_call",
  action: { type },
}));
const response = (fields) => [
  ...items.map((item) => ({ type: "response.output_item.done", item })),
  { type: "response.completed", response: { id: "resp_a", usage: tokens(9, 2), ...fields } },
];

test.each([[items], [[]]])("OpenAI's tier and searches are counted once", async (output) => {
  expect(await callsOf("/v1/responses", response({ output, service_tier: "flex" }))).toMatchObject([
    { service_tier: "flex", web_searches: 2 },
  ]);
});

test("the tier is the response's, except from ChatGPT's backend", async () => {
  const [events, body] = [response({ service_tier: "default" }), { service_tier: "priority" }];
  const [direct] = await callsOf("/v1/responses", events, { body });
  const [plan] = await callsOf("/responses", events, { body, headers: { "chatgpt-account-id": "a" } });
  expect([direct.service_tier, plan.service_tier]).toEqual([undefined, "priority"]);
});

test("the opening counts of a stream that breaks off are partial", async () => {
  const opening = { type: "message_start", message: { id: "msg_a", usage: tokens(9, 1) } };
  expect(await callsOf("/v1/messages", [opening])).toMatchObject([{ partial_usage: true }]);
  expect((await message(tokens(9, 2)))[0]).not.toHaveProperty("partial_usage");
});

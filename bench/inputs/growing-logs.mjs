// Logs that each grow in one way. A shape yields the payloads of a log of size `count`.
const hook = (hook_event_name, fields) => ({ hook_event_name, ...fields });
const range = (count) => Array.from({ length: count }, (_, index) => index);
const call = (id, fields) => ({
  tool_name: "Bash",
  tool_use_id: `call-${id}`,
  tool_input: { command: `ls ${id}` },
  ...fields,
});
const spawn = (id, fields) => call(id, { tool_name: "Agent", ...fields });
const PROMPT = hook("UserPromptSubmit", { prompt: "Go on" });
const STOP = hook("Stop", { stop_hook_active: false });

function* tool(id, fields, stdout = "done") {
  yield hook("PreToolUse", call(id, fields));
  yield hook("PostToolUse", call(id, { ...fields, tool_response: { stdout } }));
}

function* prompt(id, fields) {
  const own = { prompt_id: `prompt-${id}`, ...fields };
  yield { ...PROMPT, ...own };
  yield* tool(id, own);
  yield { ...STOP, ...own };
}

function* subagentStart(id, caller) {
  yield hook("PreToolUse", spawn(id, { agent_id: caller }));
  yield hook("SubagentStart", { agent_id: `agent-${id}`, agent_type: "Explore" });
}

function* subagentEnd(id, caller) {
  yield hook("SubagentStop", { agent_id: `agent-${id}`, agent_type: "Explore" });
  const tool_response = { agentId: `agent-${id}`, status: "completed" };
  yield hook("PostToolUse", spawn(id, { agent_id: caller, tool_response }));
}

function* launch(id) {
  yield* subagentStart(id);
  yield hook(
    "PostToolUse",
    spawn(id, { tool_response: { agentId: `agent-${id}`, status: "async_launched" } }),
  );
}

function* promptThatLaunches(id) {
  for (const payload of [PROMPT, ...launch(id), STOP]) yield { ...payload, prompt_id: `prompt-${id}` };
}

/** Each is the start of some secret, over and over. */
const BAIT = [
  "a",
  "-",
  "sk-",
  "eyJ",
  "token",
  "password=",
  "key: ",
  '"secret":"',
  "://a:",
  "Bearer ",
  "Basic A",
  "--pass",
  "-----BEGIN ",
  "\\",
];

/** `count` is the smaller size. With `holdsAll`, what grows is open all at once, so memory must grow with it. */
export const SHAPES = [
  {
    name: "sessions",
    count: 3000,
    *hooks(count) {
      for (const id of range(count)) {
        const session = { session_id: `session-${id}` };
        yield hook("SessionStart", { source: "startup", ...session });
        yield* prompt(id, session);
        yield hook("SessionEnd", session);
      }
    },
  },
  {
    name: "prompts in one session",
    count: 4000,
    *hooks(count) {
      for (const id of range(count)) yield* prompt(id);
    },
  },
  {
    name: "turns in one run of pi",
    agent: "pi",
    count: 4000,
    *hooks(count) {
      yield hook("agent_start");
      for (const id of range(count)) {
        const named = { tool_name: "bash", tool_call_id: `call-${id}` };
        yield hook("turn_start", { turn_index: id });
        yield hook("tool_call", { ...named, input: { command: "ls" } });
        yield hook("tool_execution_end", { ...named, status: "ok", result: "done" });
        yield hook("turn_end", { turn_index: id });
      }
    },
  },
  {
    name: "open tools, each asking for permission",
    count: 4000,
    holdsAll: true,
    *hooks(count) {
      yield PROMPT;
      for (const id of range(count)) {
        const named = call(id, { tool_name: `mcp__tool_${id}` });
        yield hook("PreToolUse", named);
        yield hook("PermissionRequest", { ...named, tool_use_id: undefined });
      }
      for (const id of range(count)) yield hook("PostToolUse", call(id, { tool_name: `mcp__tool_${id}` }));
    },
  },
  {
    name: "subagents, one after another",
    count: 2000,
    *hooks(count) {
      yield PROMPT;
      for (const id of range(count)) {
        yield* subagentStart(id);
        yield* tool(`${id}-own`, { agent_id: `agent-${id}` });
        yield* subagentEnd(id);
      }
    },
  },
  {
    name: "subagents, open at once",
    count: 1000,
    holdsAll: true,
    *hooks(count) {
      yield PROMPT;
      for (const id of range(count)) yield* subagentStart(id);
      for (const id of range(count)) yield* subagentEnd(id);
    },
  },
  {
    name: "background subagents of one run",
    count: 1000,
    holdsAll: true,
    *hooks(count) {
      yield PROMPT;
      for (const id of range(count)) {
        yield* launch(id);
        yield* tool(`${id}-next`);
      }
    },
  },
  {
    name: "prompts that each leave a subagent running",
    count: 2000,
    holdsAll: true,
    *hooks(count) {
      for (const id of range(count)) yield* promptThatLaunches(id);
    },
  },
  {
    name: "prompts that each leave a subagent running, 15 minutes apart",
    count: 2000,
    holdsAll: true,
    pauseMs: 15 * 60_000,
    *hooks(count) {
      for (const id of range(count)) yield* promptThatLaunches(id);
    },
  },
  {
    name: "prompts whose subagents all work on, and stop at the end",
    count: 1000,
    holdsAll: true,
    *hooks(count) {
      for (const id of range(count)) yield* promptThatLaunches(id);
      for (const id of range(count)) {
        const own = { prompt_id: `prompt-${id}`, agent_id: `agent-${id}` };
        yield* tool(`${id}-own`, own);
        yield hook("SubagentStop", own);
      }
    },
  },
  {
    name: "levels of subagents, in each of 300 prompts",
    count: 6,
    *hooks(count) {
      for (const round of range(300)) {
        const chain = range(count).map((level) => [
          `${round}-${level}`,
          level ? `agent-${round}-${level - 1}` : undefined,
        ]);
        yield PROMPT;
        for (const [id, caller] of chain) yield* subagentStart(id, caller);
        for (const [id, caller] of chain.reverse()) yield* subagentEnd(id, caller);
        yield STOP;
      }
    },
  },
  {
    name: "characters in results that tempt the masking patterns",
    count: 6000,
    *hooks(count) {
      yield PROMPT;
      for (const id of range(10 * BAIT.length)) yield* tool(id, {}, "".padEnd(count, BAIT[id % BAIT.length]));
    },
  },
];

/** A shape's log, as text. */
export function logOf({ hooks, agent = "claude-code", pauseMs = 0 }, count) {
  let start = Date.UTC(2026, 11, 1);
  function lineOf(payload, index) {
    if (payload.hook_event_name === PROMPT.hook_event_name) start += pauseMs;
    return `${JSON.stringify({ ts: start + index, agent, payload: { session_id: "session", ...payload } })}\n`;
  }
  return Array.from(hooks(count), lineOf).join("");
}

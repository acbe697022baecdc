/** Finds the rules that will never apply, which is most often one agent's name for another's tool. */
import { type FileRule, type PolicyFile, ruleName } from "./schema.ts";

/** By the names in their hooks. Extensions and MCP servers add more. */
const KNOWN_TOOLS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    pi: "bash read edit write grep find ls codemode user_bash",
    codex: `Bash apply_patch view_image update_plan request_user_input spawn_agent list_mcp_resources
      list_mcp_resource_templates read_mcp_resource create_goal update_goal`,
    "claude-code": `Agent Task AskUserQuestion Bash PowerShell CronCreate CronDelete CronList Edit EnterPlanMode
      ExitPlanMode EnterWorktree ExitWorktree Glob Grep ListAgents Monitor NotebookEdit Read ReportFindings
      ScheduleWakeup SendMessage Skill TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite
      ToolSearch WebFetch WebSearch Workflow Write`,
  }).map(([agent, tools]) => [agent, tools.split(/\s+/)]),
);

/** The arguments of the tools that most rules are about. */
const KNOWN_ARGUMENTS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    "pi bash": "command timeout",
    "pi user_bash": "command cwd excludeFromContext exclude_from_context",
    "pi read": "path offset limit",
    "pi write": "path content",
    "pi edit": "path edits oldText newText",
    "codex Bash": "command",
    "codex apply_patch": "command",
    "claude-code Bash": "command description timeout run_in_background dangerouslyDisableSandbox",
    "claude-code Read": "file_path offset limit pages",
    "claude-code Write": "file_path content",
    "claude-code Edit": "file_path old_string new_string replace_all",
  }),
);

/** A rule that asks for an argument which its tools lack never applies either. */
function unknownArguments({ tool = [], match, rewrite }: FileRule, agents: readonly string[]): string[] {
  const lists = agents.flatMap((agent) =>
    tool.filter((name) => isKnown(agent, name)).map((name) => KNOWN_ARGUMENTS.get(`${agent} ${name}`)),
  );
  if (lists.length === 0 || lists.includes(undefined)) return [];
  const known = new Set(lists.join(" ").split(" "));
  return Object.keys({ ...match, ...rewrite })
    .filter((path) => !known.has(path.split(".")[0] as string))
    .map((path) => `the argument ${path}, but ${tool.join(" or ")} takes ${[...known].join(", ")}`);
}

function isKnown(agent: string, tool: string): boolean {
  if (/^mcp__[\w-]+__[\w.-]+$/.test(tool)) return true;
  if (agent === "codex" && /^(?:collaboration|multi_agent_v1)[a-z_]+$/.test(tool)) return true;
  return KNOWN_TOOLS.get(agent)?.includes(tool) ?? true;
}

/** The agent's own spelling of a tool that it knows under no such exact name. */
function respelled(agent: string, tool: string): string | undefined {
  return KNOWN_TOOLS.get(agent)?.find(
    (known) => known !== tool && known.toLowerCase() === tool.toLowerCase(),
  );
}

function isKnownTo(agents: Iterable<string>, tool: string): boolean {
  return [...agents].some((agent) => isKnown(agent, tool));
}

/** One file may serve every agent, so another's name is no mistake beside a name that the wired ones know. */
function isForOthers(tool: string, list: readonly string[], wired: readonly string[]): boolean {
  const isServed =
    list.some((name) => isKnownTo(wired, name)) || wired.some((agent) => respelled(agent, tool));
  return isServed && isKnownTo(KNOWN_TOOLS.keys(), tool);
}

/** One sentence for each name in `file` that fits no known tool of the wired `agents`, or misses one by its case. */
export function unmatchedNames(
  file: PolicyFile,
  agents: readonly string[] = [...KNOWN_TOOLS.keys()],
): string[] {
  const lists = [
    { place: "allowedTools", tool: file.allowedTools, agent: undefined },
    ...file.rules.map((rule, index) => ({ ...rule, place: ruleName(rule, index) })),
  ];
  const named = new Set(file.rules.flatMap(({ tool = [] }) => tool));
  return lists.flatMap(({ place, ...rule }) => {
    const { tool: tools = [], agent: meant } = rule;
    const wired = agents.filter((agent) => meant?.includes(agent) ?? true);
    const strangers = meant?.filter((agent) => !KNOWN_TOOLS.has(agent) && !agents.includes(agent)) ?? [];
    const notes = strangers.map((agent) => `${place} names the agent ${agent}, which is not known.`);
    for (const tool of wired.length > 0 ? tools : []) {
      const hints = wired.flatMap((agent) => {
        const own = respelled(agent, tool);
        const isCovered = own && (place === "allowedTools" ? tools.includes(own) : named.has(own));
        return own && !isCovered ? [`${agent} calls it ${own}`] : [];
      });
      const hint = hints.length > 0 ? `: ${hints.join(", ")}` : "";
      if (!hint && isForOthers(tool, tools, wired)) continue;
      if (!isKnownTo(wired, tool)) {
        notes.push(`${place} names ${tool}, which is no known tool of ${wired.join(" or ")}${hint}.`);
      } else if (hint) notes.push(`${place} names ${tool}, which does not cover every agent${hint}.`);
    }
    return [...notes, ...unknownArguments(rule, wired).map((problem) => `${place} names ${problem}.`)];
  });
}

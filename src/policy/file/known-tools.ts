/** Finds the rules that will never apply, which is most often one agent's name for another's tool. */
import type { Agent } from "../../core/agent/agent.ts";
import { type FileRule, type PolicyFile, ruleName } from "./schema.ts";

export type ToolOwner = Pick<Agent, "name" | "policy">;

const MCP_TOOL = /^mcp__[\w-]+__[\w.-]+$/;

function knows({ policy }: ToolOwner, tool: string): boolean {
  return MCP_TOOL.test(tool) || policy?.moreTools?.test(tool) || (policy?.tools?.includes(tool) ?? true);
}

const isKnownTo = (agents: readonly ToolOwner[], tool: string): boolean =>
  agents.some((agent) => knows(agent, tool));

/** The agent's own spelling of a tool that it knows under no such exact name. */
function respelled({ policy }: ToolOwner, tool: string): string | undefined {
  return policy?.tools?.find((known) => known !== tool && known.toLowerCase() === tool.toLowerCase());
}

/** A rule that asks for an argument which its tools lack never applies either. */
function unknownArguments({ tool = [], match, rewrite }: FileRule, agents: readonly ToolOwner[]): string[] {
  const lists = agents.flatMap((agent) => {
    const byTool = new Map(Object.entries(agent.policy?.toolArguments ?? {}));
    return tool.filter((name) => knows(agent, name)).map((name) => byTool.get(name));
  });
  if (lists.length === 0 || lists.includes(undefined)) return [];
  const known = new Set(lists.flat());
  return Object.keys({ ...match, ...rewrite })
    .filter((path) => !known.has(path.split(".")[0]))
    .map((path) => `the argument ${path}, but ${tool.join(" or ")} takes ${[...known].join(", ")}`);
}

/**
 * One sentence for each name in `file` that fits no known tool of the `agents` that will post, or misses one by its
 * case. The file may serve the `others` too.
 */
export function namingMistakes(
  file: PolicyFile,
  agents: readonly ToolOwner[],
  others: readonly ToolOwner[],
): string[] {
  const everyName = [...agents, ...others].map(({ name }) => name);
  const listed = others.filter(({ policy }) => policy?.tools);
  const lists = [
    { place: "allowedTools", tool: file.allowedTools, agent: undefined },
    ...file.rules.map((rule, index) => ({ ...rule, place: ruleName(rule, index) })),
  ];
  const named = new Set(file.rules.flatMap(({ tool = [] }) => tool));
  return lists.flatMap(({ place, ...rule }) => {
    const { tool: tools = [], agent: meant } = rule;
    const wired = agents.filter(({ name }) => meant?.includes(name) ?? true);
    const strangers = meant?.filter((agent) => !everyName.includes(agent)) ?? [];
    const notes = strangers.map((agent) => `${place} names the agent ${agent}, which is not known.`);
    for (const tool of wired.length > 0 ? tools : []) {
      const hints = wired.flatMap((agent) => {
        const own = respelled(agent, tool);
        const isCovered = own && (place === "allowedTools" ? tools.includes(own) : named.has(own));
        return own && !isCovered ? [`${agent.name} calls it ${own}`] : [];
      });
      const hint = hints.length > 0 ? `: ${hints.join(", ")}` : "";
      // Another's name is no mistake beside a name that the wired agents know.
      const isServed =
        tools.some((name) => isKnownTo(wired, name)) || wired.some((agent) => respelled(agent, tool));
      if (!hint && isServed && isKnownTo(listed, tool)) continue;
      if (!isKnownTo(wired, tool)) {
        const owners = wired.map(({ name }) => name).join(" or ");
        notes.push(`${place} names ${tool}, which is no known tool of ${owners}${hint}.`);
      } else if (hint) notes.push(`${place} names ${tool}, which does not cover every agent${hint}.`);
    }
    return [...notes, ...unknownArguments(rule, wired).map((problem) => `${place} names ${problem}.`)];
  });
}

/** Where a `run` posts, and what the user is told of it: a private gateway, or someone else's. */
import { builtInAgents } from "../agents/registry.ts";
import { type RunGateway, type RunPlace, startRunGateway } from "../hosting/run-gateway.ts";
import { chosenOutputs } from "../outputs/table.ts";
import { probeGateway } from "../wiring/probe.ts";
import { remoteToken, warningsAbout } from "../wiring/remote.ts";
import type { WiringFlags } from "./flags/wiring.ts";
import { Summary } from "./ui/summary.ts";
import { counted, printableLines } from "./ui/terminal.ts";

export async function privateGateway(flags: WiringFlags, place: RunPlace): Promise<RunGateway> {
  const summary = new Summary(flags);
  const gateway = await startRunGateway(flags, {
    ...place,
    builtInAgents,
    exporters: [summary.exporter],
    onDiagnostic: (diagnostic) => summary.add(diagnostic),
  });
  async function close(): Promise<string> {
    const { stats, places } = await gateway.close();
    const { undeliveredSpans, hooks } = stats;
    const waiting = `${counted(undeliveredSpans, "span")} did not reach the collector; the next run with these outputs sends them`;
    const problem = summary.exportFailure() ?? (undeliveredSpans > 0 ? waiting : undefined);
    const outputs = chosenOutputs(places);
    if (flags.json) {
      const files = outputs.filter(([{ isRemote }]) => !isRemote).map(([{ name }, path]) => [name, path]);
      const report = {
        ...JSON.parse(summary.render(stats, problem).result ?? "{}"),
        ...Object.fromEntries(files),
      };
      return `${JSON.stringify({ ...report, undelivered_spans: undeliveredSpans })}\n`;
    }
    const notes = outputs.map(([{ words }, where]) => `${words.label}: ${where}`);
    if (hooks === 0)
      notes.push(`No hook came from ${place.agent}. If it did start a session, try turnscope doctor.`);
    const said = [...(flags.quiet ? [] : notes), ...(problem ? [`turnscope: ${problem}`] : [])];
    return summary.render(stats, undefined).notes + printableLines(said);
  }
  return { ...gateway, close };
}

export function sharedGateway(url: string, flags: WiringFlags, state: string): RunGateway {
  const token = remoteToken(url, state);
  // It is asked while the agent starts, and so costs no time.
  const probed = probeGateway({ url, token });
  async function close(): Promise<string> {
    const { is } = await probed;
    const error =
      is === "up" ? undefined : `the gateway at ${url} ${TROUBLES[is]}, so this run was not traced`;
    if (flags.json) return `${JSON.stringify({ ok: !error, error, gateway: url })}\n`;
    const warnings = printableLines(warningsAbout({ url, token }), "warning: ");
    if (error) return warnings + printableLines([`turnscope: ${error}`]);
    return warnings + printableLines(flags.quiet ? [] : [`Hooks went to ${url}`]);
  }
  return { link: { url, token }, close };
}

const TROUBLES = { down: "did not answer", foreign: "is not Turnscope", refusing: "refused the token" };

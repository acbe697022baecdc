import type { Link } from "../core/agent/wiring.ts";
import { folderFiles } from "../wiring/installation.ts";
import type { RunPlan } from "../wiring/run/plan.ts";
import type { RunGateway } from "./run-gateway.ts";
import { RunSlot } from "./run-slot.ts";

export interface RunHost<Ending> {
  readonly state: string;
  readonly link: Pick<Link, "shared" | "attributes" | "repository">;
  openGateway(slot: RunSlot): Promise<RunGateway>;
  /** Runs the agent to its end. */
  spawn(
    program: string,
    args: readonly string[],
    env: NodeJS.ProcessEnv,
    port: RunGateway["port"],
  ): Promise<Ending>;
  /** Gets what the gateway has to say once it is closed, also after a failure. */
  tell(text: string): void;
}

/** Wires the agent in a slot of the state directory, runs it, and clears the slot. */
export async function hostRun<Ending>(plan: RunPlan, host: RunHost<Ending>): Promise<Ending> {
  const slot = new RunSlot(host.state);
  try {
    const folder = slot.wiring;
    const launch = plan.launch(folder);
    const gateway = await host.openGateway(slot);
    try {
      const link = { ...gateway.link, gate: plan.gate, ...host.link };
      const { args, env, files, programs = {} } = plan.proxy?.through(launch, link, folder) ?? launch;
      slot.write({ ...files, ...folderFiles(plan.agent, link, folder) }, 0o600);
      slot.write(programs, 0o700);
      return await host.spawn(plan.program, args, { ...process.env, ...env }, gateway.port);
    } finally {
      host.tell(await gateway.close());
    }
  } finally {
    slot.release();
  }
}

import { EXIT, Failure } from "../cli/exit.ts";
import type { OutputFlags } from "../cli/flags/output.ts";
import { printable } from "../cli/ui/terminal.ts";
import { messageOf } from "../core/diagnostics.ts";
import type { DurableOptions } from "../delivery/options.ts";
import { type CloseOptions, createGateway, type Gateway } from "../gateway/gateway.ts";
import type { GatewayOptions } from "../gateway/options.ts";
import { throttledWarnings } from "../gateway/warnings.ts";
import { openOutputs } from "../outputs/outputs.ts";
import { chosenOutputs } from "../outputs/table.ts";
import { type Addresses, Listeners } from "./listeners.ts";

export interface LocalGateway {
  readonly gateway: Gateway;
  readonly listeners: Listeners;
  close(options?: CloseOptions): Promise<void>;
}

/** A listening gateway with the outputs that the flags ask for. `options` win, and their exporters are added. */
export async function startGateway(
  flags: OutputFlags,
  addresses: Addresses,
  options: GatewayOptions = {},
): Promise<LocalGateway> {
  const durable: DurableOptions = {};
  const plain = { ...flags };
  for (const [output, target] of chosenOutputs(flags)) {
    const own = output.durable?.(target, flags);
    Object.assign(durable, own);
    if (own) plain[output.name] = undefined;
  }
  const outputs = await openOutputs(plain, { mode: "live" });
  const listeners = new Listeners();
  let gateway: Gateway;
  try {
    // They come first, so that a taken port leaves the state directory untouched.
    await listeners.open(addresses);
    gateway = createGateway({
      ...outputs.options,
      ...durable,
      localOnly: listeners.isLocal,
      onDiagnostic: throttledWarnings((line) => process.stderr.write(`turnscope: ${printable(line)}\n`)),
      ...options,
      exporters: [...outputs.options.exporters, ...(options.exporters ?? [])],
    });
  } catch (error) {
    listeners.close();
    outputs.settle(false);
    const exitCode = error instanceof TypeError ? EXIT.unusable : EXIT.failed;
    throw new Failure(`cannot start the gateway: ${messageOf(error)}`, exitCode);
  }
  listeners.serve(gateway.listener);
  return {
    gateway,
    listeners,
    async close(closeOptions): Promise<void> {
      listeners.close();
      await gateway.close(closeOptions);
      listeners.disconnect();
      outputs.settle(true);
    },
  };
}

import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../core/diagnostics.ts";
import { type CloseOptions, createGateway, type Gateway } from "../gateway/gateway.ts";
import type { GatewayOptions } from "../gateway/options.ts";
import { throttledWarnings } from "../gateway/warnings.ts";
import { EXIT, Failure } from "./exit.ts";
import type { OutputFlags } from "./output-flags.ts";
import { openOutputs, otlpOptionsOf } from "./outputs.ts";
import { printable } from "./terminal.ts";

export interface Address {
  readonly host: string;
  /** 0 picks a free one. */
  readonly port: number;
}

export interface LocalGateway {
  readonly gateway: Gateway;
  readonly server: Server;
  readonly url: string;
  close(options?: CloseOptions): Promise<void>;
}

/** Longer than any client keeps an idle connection, so that none posts into one that is just closing. */
const KEEP_ALIVE_MS = 120_000;
const LOOPBACK = /^(?:127\.|::1$)/;

/** A listening gateway with the outputs that the flags ask for. `options` win, and their exporters are added. */
export async function startGateway(
  flags: OutputFlags,
  { host, port }: Address,
  options: GatewayOptions = {},
): Promise<LocalGateway> {
  // The gateway writes a file and OTLP itself, so that they survive a crash.
  const file = flags.atof === "-" ? undefined : flags.atof;
  const outputs = await openOutputs(
    { ...flags, atof: file === undefined ? flags.atof : undefined, otlp: undefined },
    { mode: "live" },
  );
  // `import` would load all of undici on Node 24.
  const server = process.getBuiltinModule("node:http").createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  let gateway: Gateway;
  try {
    // The port comes first, so that a taken one leaves the state directory untouched.
    await once(server.listen(port, host), "listening");
    gateway = createGateway({
      ...outputs.options,
      atof: file ?? (flags.atof ?? flags.otlp ?? flags.html) === undefined,
      otlp: flags.otlp === undefined ? undefined : otlpOptionsOf(flags.otlp, flags),
      localOnly: LOOPBACK.test((server.address() as AddressInfo).address),
      onDiagnostic: throttledWarnings((line) => process.stderr.write(`turnscope: ${printable(line)}\n`)),
      ...options,
      exporters: [...outputs.options.exporters, ...(options.exporters ?? [])],
    });
  } catch (error) {
    server.close();
    outputs.settle(false);
    const exitCode = error instanceof TypeError ? EXIT.unusable : EXIT.failed;
    throw new Failure(`cannot start the gateway: ${messageOf(error)}`, exitCode);
  }
  server.on("request", gateway.listener);
  const bound = server.address() as AddressInfo;
  return {
    gateway,
    server,
    url: `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close(closeOptions): Promise<void> {
      server.close();
      await gateway.close(closeOptions);
      server.closeAllConnections();
      outputs.settle(true);
    },
  };
}

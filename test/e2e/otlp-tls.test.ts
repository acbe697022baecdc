import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { otelExporter } from "../../src/exporters/otel/exporter.ts";
import { scratch } from "../cli/running.ts";
import { exportAll, toolEnds } from "../exporters/support/events.ts";
import { systemProgram } from "./support/programs.ts";

afterEach(() => vi.unstubAllEnvs());

it.each(["code", "the environment"])(
  "uses the environment's certificates for a URL from %s",
  async (source) => {
    const folder = scratch();
    const [certPath, keyPath] = [join(folder, "cert.pem"), join(folder, "key.pem")];
    const request =
      "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
    execFileSync(systemProgram("openssl"), [...request, "-out", certPath, "-keyout", keyPath], {
      stdio: "ignore",
    });
    const [cert, key] = [readFileSync(certPath), readFileSync(keyPath)];
    let requests = 0;
    const server = createServer({ cert, key, ca: cert, requestCert: true }, (incoming, response) => {
      requests++;
      incoming.resume().on("end", () => response.end());
    });
    onTestFinished(() => void server.close());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", url);
    const options = source === "code" ? { url } : {};

    expect(await exportAll(otelExporter(options), toolEnds(1))).toMatchObject([
      { code: "export_failed", message: expect.stringMatching(/self.signed certificate/) },
    ]);

    vi.stubEnv("OTEL_EXPORTER_OTLP_CERTIFICATE", certPath);
    vi.stubEnv("OTEL_EXPORTER_OTLP_TRACES_CLIENT_CERTIFICATE", certPath);
    vi.stubEnv("OTEL_EXPORTER_OTLP_CLIENT_KEY", keyPath);
    expect(await exportAll(otelExporter(options), toolEnds(1))).toEqual([]);
    expect(requests).toBe(1);
  },
);

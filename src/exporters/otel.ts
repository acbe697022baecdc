export * from "./otel/exporter.ts";

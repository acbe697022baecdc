export * from "../core/lines.ts";

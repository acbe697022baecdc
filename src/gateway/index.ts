export { defaultStateDirectory, StateError } from "../state/directory.ts";
export { StateLockedError } from "../state/lock.ts";
export { type CloseOptions, createGateway, type Gateway } from "./gateway.ts";
export type { Authenticate, Caller, GatewayOptions } from "./options.ts";
export type { Upstreams } from "./proxy/upstreams.ts";
export type { GatewayStats } from "./stats.ts";

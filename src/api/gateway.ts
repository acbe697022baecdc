export { type CloseOptions, createGateway, type Gateway } from "../gateway/gateway.ts";
export type { Authenticate, Caller } from "../gateway/http/access.ts";
export type { GatewayOptions } from "../gateway/options.ts";
export type { Upstreams } from "../gateway/proxy/upstreams.ts";
export type { GatewayStats } from "../gateway/stats.ts";
export { defaultStateDirectory, StateError } from "../state/directory.ts";
export { StateLockedError } from "../state/lock.ts";

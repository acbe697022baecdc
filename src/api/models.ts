export type { ModelRequest } from "../models/tap/request.ts";
export { type CallContext, createTap, type Forward, type Tap, type TapOptions } from "../models/tap/tap.ts";
export type { TappedCall } from "../models/tap/tapped-call.ts";

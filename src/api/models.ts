export type { ModelRequest } from "../models/request.ts";
export { type CallContext, createTap, type Forward, type Tap, type TapOptions } from "../models/tap.ts";
export type { TappedCall } from "../models/tapped-call.ts";

export type { ModelRequest } from "./request.ts";
export { type CallContext, createTap, type Forward, type Tap, type TapOptions } from "./tap.ts";
export type { TappedCall } from "./tapped-call.ts";

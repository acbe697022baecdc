export { BaseError } from "./base-checkout.ts";
export type { Execution } from "./check-process.ts";
export { type Checkout, checkoutAt } from "./checkout.ts";
export { type Check, type Plan, PlanError, validatePlan } from "./plan.ts";
export type { Validated } from "./validation.ts";
export { type CheckResult, type Verification, type VerifyOptions, verify } from "./verifier.ts";

export { type PiExecutorOptions, piExecutor } from "../agents/pi/recovery/executor.ts";
export type { Executor, Step, StepKind, StepReport, SubmissionTool } from "../core/agent/recovery.ts";
export { BaseError } from "../recovery/base-checkout.ts";
export type { Execution } from "../recovery/check-process.ts";
export { type Checkout, checkoutAt } from "../recovery/checkout.ts";
export type { Conclusion } from "../recovery/graph.ts";
export { type Check, type Plan, PlanError, validatePlan } from "../recovery/plan.ts";
export type { Blocker } from "../recovery/reconciliation.ts";
export { type StepGate, stepGate } from "../recovery/step-gate.ts";
export {
  REPAIR_TIMEOUT_MS,
  type SuperviseOptions,
  type SupervisionResult,
  supervise,
} from "../recovery/supervisor.ts";
export type { Validated } from "../recovery/validation.ts";
export { type CheckResult, type Verification, type VerifyOptions, verify } from "../recovery/verifier.ts";

/** `--policy` and `--on-fault`. */
import { type Command, Option } from "commander";
import { readPolicyFile, unmatchedNames } from "../../api/policy.ts";
import { InputError } from "../../core/input-error.ts";
import type { PolicyFile } from "../../policy/file/schema.ts";
import type { OnFault } from "../../policy/wire.ts";
import { printable } from "../ui/terminal.ts";

export interface PolicyFlags {
  /** `false` is `--no-policy`. */
  readonly policy?: string | false;
  readonly onFault?: OnFault;
  readonly gateway?: string;
}

export interface GivenPolicy {
  readonly file?: PolicyFile;
  /** About rules that fit no known tool. */
  readonly warnings: readonly string[];
}

export const POLICY_FLAG = ["--policy <file>", "judge each tool call by the rules in this file"] as const;

export function addGateFlags(command: Command): Command {
  const onFault = new Option(
    "--on-fault <action>",
    "under a policy, for a call that gets no verdict (default: block)",
  );
  return command
    .option(...POLICY_FLAG)
    .option("--no-policy", "lift the installed policy")
    .addOption(onFault.choices(["block", "allow"]));
}

/** Throws for an unusable file. `agents` are those that will post, by default all. */
export function givenPolicy({ policy: path, gateway }: PolicyFlags, agents?: string[]): GivenPolicy {
  if (typeof path !== "string") return { warnings: [] };
  if (gateway !== undefined) {
    throw new InputError(
      "with --gateway, that gateway's own policy judges the calls; --on-fault block insists on one",
    );
  }
  const file = readPolicyFile(path);
  return { file, warnings: unmatchedNames(file, agents).map((note) => `${path}: ${note}`) };
}

/** For a command that starts a gateway: the same, with its warnings printed. */
export function announcedPolicy(flags: PolicyFlags, agents?: string[]): PolicyFile | undefined {
  const { file, warnings } = givenPolicy(flags, agents);
  for (const warning of warnings) process.stderr.write(`warning: ${printable(warning)}\n`);
  return file;
}

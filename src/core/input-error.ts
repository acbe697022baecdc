/** Bad usage, or input that cannot be used. Its message is one plain line, and the command line exits with 2. */
export class InputError extends Error {}

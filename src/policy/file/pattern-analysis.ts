/** What can be told of a regular expression without running it. Each answer errs on the safe side. */

const TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|\(\?|\{\d+,?\d*\}|./gs;
const LITERAL = /^(?:[\w !"#%&',/:;<=>@~-]|\\[!-/:-@[-^`{-~])$/;
/** Escapes that run on past their second character. */
const LONG_ESCAPE = /^\\[\dckpPux]/;
const REPEAT = /^[*+{]/;

export interface Analysis {
  /** Texts that every match holds, in either case if the pattern ignores case. The longest is first. */
  readonly literals: readonly string[];
  /** A text of length `n` takes at most `factor * (n + 1) ** degree` steps. */
  readonly factor: number;
  readonly degree: number;
}

export function analyse(source: string, flags: string): Analysis {
  const tokens = source.match(TOKEN) ?? [];
  const runs = [""];
  let depth = 0;
  let hasOuterChoice = false;
  let factor = source.length + 1;
  let repeats = 0;
  for (const [at, token] of tokens.entries()) {
    const next = tokens[at + 1] ?? "";
    const isRequired = depth === 0 && LITERAL.test(token) && !REPEAT.test(next) && next !== "?";
    if (isRequired) runs[runs.length - 1] += token.slice(-1);
    else runs.push("");

    if (token.startsWith("(")) depth++;
    if (token === ")") depth--;
    if (token === "|" && depth === 0) hasOuterChoice = true;
    // Each choice doubles the ways to match, and each repeat multiplies them by the length.
    if (token === "|" || token === "?") factor *= 2;
    if (REPEAT.test(token)) repeats++;
    if ((token === ")" && REPEAT.test(next)) || /^\\[1-9k]/.test(token)) factor = Number.POSITIVE_INFINITY;
  }
  // With both flags, letters outside ASCII match letters in it.
  const foldsWidely = flags.includes("i") && flags.includes("u");
  const isOpaque = hasOuterChoice || foldsWidely || tokens.some((token) => LONG_ESCAPE.test(token));
  const isAnchored = tokens[0] === "^" && !hasOuterChoice && !flags.includes("m");
  return {
    literals: isOpaque ? [] : runs.filter(Boolean).sort((a, b) => b.length - a.length),
    factor,
    degree: repeats + (isAnchored ? 0 : 1),
  };
}

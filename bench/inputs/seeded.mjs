/** Numbers, ids and text that are the same for the same seed. */
export function seeded(seed) {
  let state = seed >>> 0;
  function random() {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  }
  const below = (n) => Math.floor(random() * n);
  const pick = (items) => items[below(items.length)];
  const hex = (n) => Array.from({ length: n }, () => below(16).toString(16)).join("");
  const uuid = () => `${hex(8)}-${hex(4)}-4${hex(3)}-a${hex(3)}-${hex(12)}`;

  const WORDS =
    "parse config value result index buffer request handler token key user path error café 日本".split(" ");
  const word = () => WORDS[below(random() < 0.01 ? WORDS.length : WORDS.length - 2)];
  const SOURCE = Array.from({ length: 20000 }, () =>
    pick([
      () => `  const ${word()} = await ${word()}.${word()}("${word()}", ${below(999)});`,
      () => `  if (${word()} === undefined) return ${word()};`,
      () => `// ${word()} the ${word()} before the ${word()}`,
      () => `src/${word()}/${word()}.ts:${below(400)}:\t${word()}(${word()})`,
    ])(),
  ).join("\n");

  /** Reads like source code. Lengths are log-normal around `median`. */
  function text(median) {
    const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
    const length = Math.min(SOURCE.length, Math.ceil(median * Math.exp(normal)));
    const start = below(SOURCE.length - length + 1);
    return SOURCE.slice(start, start + length);
  }

  return { random, below, pick, hex, uuid, word, text };
}

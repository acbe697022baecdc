const PLAIN = /^[ !#-[\]-~]*$/;

/** A JSON string. Most names and ids need no escaping, and testing for that costs less than `stringify`. */
export function quote(text: string): string {
  return text.length < 200 && PLAIN.test(text) ? `"${text}"` : JSON.stringify(text);
}

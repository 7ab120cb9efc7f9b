// Splits identifiers into words, and compares words whatever their endings.

/** An acronym, a word with or without a capital, or a number: `parseHTTP2Header` has four. */
const WORD = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}]+|\d+/gu;

/** Each match has the word and its `index`. @param {string} text */
export function findWords(text) {
  return [...text.matchAll(WORD)];
}

/** @param {string} text */
export function lowerCaseWords(text) {
  return findWords(text).map((match) => match[0].toLowerCase());
}

/** What "parse", "parses", "parsed" and "parsing" have in common. @param {string} word */
export function stem(word) {
  let rest = word.toLowerCase();
  if (rest.length <= 3) return rest;
  rest = rest.replace(/([^su])s$/, "$1");

  // What is left must have a vowel, which keeps "string" whole.
  const inflected = rest.match(/^(.*[aeiouy].+)(?:ing|ed|ly)$/);
  if (inflected) {
    // "Logging" doubles the last letter of "log".
    rest = inflected[1].replace(/([bgmnpt])\1$/, "$1");
  }

  // "Initialize", "initialise" and "initialisation" are one.
  rest = rest.replace(/(.{4})i[sz](?:e|ation)?$/, "$1is");
  // "Retry" is spelled with an i in "retries".
  return rest.replace(/(.{3})e$/, "$1").replace(/y$/, "i");
}

/** Whether a word of a filter finds `word`: "pars" and "parsing" find "parser", but "lock" does not find "block".
 * @param {string} typed @param {string} word both in lower case
 */
export function findsWord(typed, word) {
  if (word.startsWith(typed)) return true;
  if (word[0] !== typed[0]) return false;
  const typedStem = stem(typed);
  // A short stem starts too many unrelated words.
  if (typedStem.length < 4) return stem(word) === typedStem;
  return stem(word).startsWith(typedStem);
}

// The one way in which typed words find a product, for every box on the page.

// These scripts put no space between words, so each character counts as one.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
const FIT = { exact: 0, sameWords: 1, wholeWords: 2, wordStarts: 3 };

// Case, accents, punctuation, spacing and the word "and" make no difference.
function wordsOf(text) {
  const plain = text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’‘`´]/gu, "");
  const words = plain.replace(UNSPACED, " $& ").match(/[\p{L}\p{N}\p{So}]+/gu) ?? [];
  return words.length > 1 ? words.filter((word) => word !== "and") : words;
}

// A word, with what would be its plural or its singular in English.
function formsOf(word) {
  if (word.length < 3 || !/[a-z]$/.test(word)) return [word];
  const swaps = [[/$/, "s"], [/(?<=[sxzho])$/, "es"], [/y$/, "ies"], [/(?<!s)s$/, ""], [/(?<=[sxzho])es$/, ""], [/ies$/, "y"]];
  return [word, ...swaps.map(([ending, other]) => word.replace(ending, other))];
}

function fitOf(item, text, typed) {
  if (item.code === text || item.name === text) return FIT.exact;
  item.nameWords ??= wordsOf(item.name);
  item.words ??= [...item.nameWords, ...wordsOf(item.code)];
  const isWhole = (forms) => item.words.some((word) => forms.includes(word));
  const isStart = ([start]) => item.words.some((word) => word.startsWith(start));
  if (!typed.length || !typed.every((forms) => isStart(forms) || isWhole(forms))) return null;
  if (!typed.every(isWhole)) return FIT.wordStarts;
  const isAll = item.nameWords.every((word) => typed.some((forms) => forms.includes(word)));
  return isAll ? FIT.sameWords : FIT.wholeWords;
}

// The items that hold every typed word, or its start: the closest first, and then the commonest.
function matchesOf(text, items) {
  const typed = wordsOf(text).map(formsOf);
  const matches = [];
  for (const item of items) {
    const fit = fitOf(item, text.trim(), typed);
    if (fit !== null) matches.push({ item, fit });
  }
  return matches.sort((a, b) => a.fit - b.fit || b.item.count - a.item.count);
}

// What the reader means: "ham" is ham where there is any, and only else the start of "hamburger".
function itemsMeant(text, items) {
  const matches = matchesOf(text, items);
  const worst = Math.max(matches[0]?.fit, FIT.wholeWords);
  return matches.filter(({ fit }) => fit <= worst).map(({ item }) => item);
}

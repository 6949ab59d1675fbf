// Lookup of ranked and unranked terms, and the summaries shown for a term whose evidence is not embedded.
const CHANGE_KINDS = {
  sense: ["Sense", "a new or lost sense"],
  grammar: ["Grammar", "the mix of parts of speech"],
  topic: ["Topic", "contexts, without a change of sense"],
  phrase: ["Phrase", "a fixed phrase"],
  name: ["Name", "a name"],
  form: ["Form", "spelling, tokenising or a function word"],
};
const MAX_RELATED_TERMS = 6;
const PHRASE_QUALIFIER = pageData.has_phrases ? " outside fixed phrases" : "";
const getKindName = (kind) => CHANGE_KINDS[kind]?.[0] ?? kind;
const normalizeText = (text) => text.normalize("NFKC").replace(/[’ʼ]/g, "'").replace(/\s+/g, " ").trim().toLowerCase();
const foldDiacritics = (text) =>
  normalizeText(text)
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");

const isPrefixQuery = (text) => /^[^*]+\*$/.test(text);

function convertColumnsToRecords(columns) {
  const names = Object.keys(columns);
  return columns.word.map((_, index) => {
    const record = {};
    for (const name of names) record[name] = columns[name][index];
    return record;
  });
}

const rankedTerms = convertColumnsToRecords(pageData.ranking);
for (const term of rankedTerms) {
  term.key = foldDiacritics(term.word);
  term.isNoise = term.q_value > 0.05;
  term.change_point = term.isNoise ? null : periodIndices.get(term.change_period);
}
const hasColumn = (name) => name in pageData.ranking;
const detailsByWord = new Map(pageData.details.map((detail) => [detail.word, detail]));
const rankedByWord = new Map(rankedTerms.map((term) => [term.word, term]));

// The vocabulary is large, so it is built only on the first lookup outside the ranking.
let vocabulary = null;
function getAllTerms() {
  vocabulary ??= new Map([
    ...rankedByWord,
    ...convertColumnsToRecords(pageData.unranked).map((term) => [term.word, term]),
  ]);
  return vocabulary;
}

function findTerm(query) {
  if (rankedByWord.has(query)) return rankedByWord.get(query);
  const [terms, spelling] = [getAllTerms(), normalizeText(query)];
  const canonicalSpelling = new Map(pageData.spellings).get(spelling);
  const findIgnoringCase = () => [...terms.values()].find((term) => term.word.toLowerCase() === spelling);
  return terms.get(query) ?? terms.get(spelling) ?? terms.get(canonicalSpelling) ?? findIgnoringCase();
}

function computeEditDistance(source, target) {
  let previousRow = Array.from({ length: target.length + 1 }, (_, index) => index);
  for (let rowIndex = 0; rowIndex < source.length; rowIndex++) {
    const currentRow = [rowIndex + 1];
    for (let columnIndex = 0; columnIndex < target.length; columnIndex++) {
      const substitutionCost = previousRow[columnIndex] + (source[rowIndex] === target[columnIndex] ? 0 : 1);
      currentRow.push(Math.min(substitutionCost, previousRow[columnIndex + 1] + 1, currentRow[columnIndex] + 1));
    }
    previousRow = currentRow;
  }
  return previousRow.at(-1);
}

function findSimilarSpellings(query) {
  const spelling = normalizeText(isPrefixQuery(query) ? query.slice(0, -1) : query);
  const maxDistance = isPrefixQuery(query) ? 0 : spelling.length > 5 ? 2 : 1;
  const matches = [];
  for (const term of getAllTerms().values()) {
    const word = term.word.toLowerCase();
    const isSimilar =
      Math.abs(word.length - spelling.length) <= maxDistance && computeEditDistance(word, spelling) <= maxDistance;
    if (isSimilar || word.startsWith(spelling)) matches.push(term);
  }
  return matches
    .sort((left, right) => right.count - left.count)
    .slice(0, 6)
    .map((term) => term.word);
}

// Returns the terms that differ from `word` only in case, then the phrases that contain it, then its own words.
function findRelatedTerms(word) {
  const spelling = word.toLowerCase();
  const [variants, phrases, parts] = [[], [], []];
  for (const term of getAllTerms().values()) {
    const otherSpelling = term.word.toLowerCase();
    if (otherSpelling === spelling) term.word !== word && variants.push(term);
    else if (otherSpelling.includes(spelling) && ` ${otherSpelling} `.includes(` ${spelling} `)) phrases.push(term);
    else if (term.rank && spelling.includes(" ") && ` ${spelling} `.includes(` ${otherSpelling} `)) parts.push(term);
  }
  phrases.sort((left, right) => right.count - left.count);
  return [...variants, ...phrases, ...parts].slice(0, MAX_RELATED_TERMS);
}

function formatQValue(qValue) {
  // As in `format_significance`, a value that the permutations cannot resolve is shown as a bound.
  const resolution = 1 / (pageData.permutation_count + 1);
  if (qValue < resolution) return `<${Math.ceil(1000 * resolution) / 1000}`;
  const roundedValue = Number(qValue.toPrecision(2));
  return qValue > 0.05 && roundedValue <= 0.05 ? ">0.05" : String(roundedValue);
}

function describeRankedTerm(term) {
  if (term.isNoise) return "Any change may be sampling noise, so it has no date.";
  const changePointSpan = pageData.spans[term.change_point];
  const timingText = pageData.is_dated
    ? `The change point is in ${changePointSpan}.`
    : `Its use differs in ${changePointSpan}.`;
  if (!hasValue(term.new_share)) return timingText;
  const [share, low, high] = [term.new_share, term.new_share_low, term.new_share_high].map(formatPercent);
  const earlierText = hasValue(term.earlier_share) ? `, and ${formatPercent(term.earlier_share)} before` : "";
  return `${timingText} The new use has ${share} (${low} to ${high}) of the uses ${pageData.is_dated ? "from then on" : "there"}${earlierText}.`;
}

function describeUnrankedTerm(term) {
  const [firstSpan, lastSpan, appearanceSpan, disappearanceSpan] = ["first", "last", "appears", "vanishes"].map(
    (name) => pageData.spans[term[name]],
  );
  const rangeText =
    firstSpan === lastSpan
      ? `, in ${firstSpan}`
      : pageData.is_dated
        ? `, first in ${firstSpan} and last in ${lastSpan}`
        : "";
  const reason = pageData.reasons[term.reason];
  const countText = term.count ? ` It has ${formatCount(term.count, "use")}${PHRASE_QUALIFIER}${rangeText}.` : "";
  const splitText = pageData.is_dated ? "on both sides of some date" : "in each of the groups compared";
  const requirementText = hasColumn("q_value") ? `${pageData.min_uses} uses ${splitText}` : "a vector in two periods";
  const groupedReason = `It is all but missing from some groups, and a ranking needs ${requirementText}.`;
  const selectReasonText = (text) => (pageData.is_dated ? text : groupedReason);
  const reasonTexts = {
    appears: selectReasonText(
      `It is new: it comes into use in ${appearanceSpan}, so there is too little earlier use to compare.`,
    ),
    vanishes: selectReasonText(
      `It falls out of use by ${disappearanceSpan}, so there is too little later use to compare.`,
    ),
    "appears and vanishes": selectReasonText(
      `It comes into use in ${appearanceSpan}, and falls out of use by ${disappearanceSpan}.`,
    ),
    "too rare": `It is too rare to judge: a ranking needs ${requirementText}.`,
    "in phrases": "It mostly stands inside fixed phrases or names, which are terms of their own.",
    "not in the test split": "It was used to train the model, and only the test words are scored.",
  };
  return `Not ranked. ${reasonTexts[reason] ?? `The reason: ${reason}.`}${countText}`;
}

function describeAbsentTerm(query) {
  if (!hasColumn("count")) return `“${query}” is not among the vectors that this report lists.`;
  if (/[*|]/.test(query)) return `“${query}” is a pattern, and this file does not hold the text to search for it.`;
  if (/\s/.test(query))
    return `“${query}” is not one of the fixed phrases that this report lists, though it may be in the text.`;
  if (!/\p{L}/u.test(query)) return "Numbers and signs are not ranked.";
  const reasons = [
    pageData.min_documents && "occur in too few documents",
    pageData.unlisted_uses && `have at most ${formatCount(pageData.unlisted_uses, "use")}`,
    "occur only in duplicates, numbers or other terms",
  ];
  return `“${query}” is not listed in this file. It may ${reasons.filter(Boolean).join(", ")}, or be absent from the corpus.`;
}

const quoteForShell = (word) => (/^[\p{L}\p{N}_.-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const formatTermArgument = (word) => (word.startsWith("-") ? "-- " : "") + quoteForShell(word);

const createCommandBlock = (text) =>
  createElement(
    "div",
    { class: "command" },
    createElement("code", {}, text),
    createCopyButton(text, { "aria-label": `Copy ${text}` }),
  );

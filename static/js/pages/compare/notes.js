// The sentences above and below the text box.

import { usesAttention } from "../../lib/model.js";
import { DEFAULT_MODELS } from "./state.js";

/** @typedef {import("./state.js").CompareState} CompareState */

const NON_LATIN_LETTER = /[^\P{L}\p{Script=Latin}\p{Script=Common}]/u;
const SMALL_MODEL_PARAMETERS = 200e6;
const STORY_INVITATION = "To see real forgetting, click part 1 above.";

/** An offline file has none, and a lesson's stop only if it asks for it. @param {CompareState} state */
const hasStoryBar = ({ only }) =>
  !document.documentElement.hasAttribute("data-recorded") && only?.includes("story") !== false;

/** @param {CompareState} state */
const getDistinctModels = (state) => [...new Set([0, 1].map((side) => state.getModel(side)))];

/** What a reader must know about how the models were trained or are run. @param {CompareState} state */
export function getModelNotices(state) {
  const models = getDistinctModels(state).filter(({ notice }) => notice);
  return models.map(({ title, notice }) => `${title}: ${notice}`).join("\n");
}

/** A title such as "Mamba", "my-lstm" or "openai/gpt2" is a name, which takes no article.
 * @param {string} title */
function addArticle(title) {
  return /^(?!Mamba$)[A-Z][\w ]*$/.test(title) ? `the ${title}` : title;
}

/** What the two models are. @param {CompareState} state */
export function getIntroduction(state) {
  const models = getDistinctModels(state);
  const groups = Map.groupBy(models, usesAttention);
  const sentences = [...groups].map(([isAttention, group]) => {
    const names = group.map(({ title }) => addArticle(title));
    const subject = names.join(" and ").replace(/^the /, "The ");
    const [look, carry] = group.length > 1 ? ["both look", "each carry"] : ["looks", "carries"];
    return isAttention
      ? `${subject} ${look} back at every word.`
      : `${subject} ${carry} one running summary.`;
  });
  if (models.every(({ parameter_count }) => parameter_count < SMALL_MODEL_PARAMETERS)) {
    sentences.push("Models this small know some grammar, and few facts.");
  }
  return sentences.join(" ");
}

/**
 * An example's or a story part's caption while it is true of the page, or else a hint.
 * @param {CompareState} state @param {import("./link-sync.js").Example[]} examples
 * @param {import("./story.js").StoryPart | undefined} part
 */
export function getNote(state, examples, part) {
  const hasTwoTexts = state.getRun(0).text !== state.getRun(1).text;
  if (!hasTwoTexts && !state.edits.flat().length) {
    const example = examples.find(({ text }) => text === state.text);
    const models = state.selections.map(({ model }) => model);
    if (part && state.watch.word) return part.caption;
    if (example && DEFAULT_MODELS.every((model) => models.includes(model)))
      return state.storyText && hasStoryBar(state)
        ? `${example.caption} ${STORY_INVITATION}`
        : example.caption;
    if (state.storyText && hasStoryBar(state))
      return "Drag the sliders above, and see which model keeps the watched word.";
  }
  if (!/\S/.test(state.text))
    return "Type a sentence. Until then, each model guesses how a text might begin.";
  if (NON_LATIN_LETTER.test(state.text))
    return "The bundled models know English only. They read other scripts byte by byte, and can only guess.";
  if (hasTwoTexts)
    return "Each pane reads its own text, a word at a time. Words that differ are underlined.";
  if (!state.alignment.byToken)
    return "These models split text differently, so the timeline moves a word at a time.";
  return "Press play, or click a word, to see each model at that moment. Point at anything for exact values.";
}

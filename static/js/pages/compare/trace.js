// One model's trace of one text, rebuilt from frames. app/protocol/slices.py describes the slices.

import { createTokens } from "../../lib/words.js";

/** @typedef {{name: string, head?: number | null, form?: string, window?: number | null}} Slice */

export const THUMBNAIL_SIDE = 32;

/** @param {Slice} slice */
const getSliceKey = ({ name, head, form = "full", window }) =>
  `${name} ${head ?? ""} ${form} ${window ?? ""}`;

const WINDOW_TOKENS = 64;

/** The window that holds the present token. The last is -1, so that it can be asked of a new text.
 * @param {{position: number, tokens: unknown[]} | null} scene */
export function getWindowIndex(scene) {
  if (!scene) return -1;
  const [here, last] = [scene.position, scene.tokens.length - 1].map((token) =>
    Math.floor(token / WINDOW_TOKENS),
  );
  return here === last ? -1 : here;
}

/** The token that this position's window begins with. @param {number} position */
export const getWindowStart = (position) => Math.max(0, position - (position % WINDOW_TOKENS) - 1);

/** Row t of a map, which holds columns 0 to t. @param {Float32Array} map @param {number} t */
export const getMapRow = (map, t) => map.subarray((t * (t + 1)) / 2, ((t + 1) * (t + 2)) / 2);

/** @param {Float32Array | undefined} old @param {number} kept @param {Float32Array} added */
function appendValues(old, kept, added) {
  if (!old || !kept) return added;
  const whole = new Float32Array(kept + added.length);
  whole.set(old.subarray(0, kept));
  whole.set(added, kept);
  return whole;
}

let latestTokens = { text: "", tokens: createTokens("", [[0, 0]]) };

/** Panes that split a text alike share its tokens, and so the layouts that are cached on them.
 * @param {string} text @param {[number, number][]} spans */
function getSharedTokens(text, spans) {
  const { tokens } = latestTokens;
  const isSame =
    text === latestTokens.text &&
    spans.length === tokens.length &&
    spans.every(
      ([start, end], index) => start === tokens[index].start && end === tokens[index].end,
    );
  if (!isSame) latestTokens = { text, tokens: createTokens(text, spans) };
  return latestTokens.tokens;
}

/** Never changes once made, so the one on screen is safe from frames that are not to be drawn. */
export class ClientTrace {
  /** @type {Map<string, Float32Array>} */
  #slices = new Map();
  /** @type {import("../../lib/words.js").Token[]} */
  tokens = [];
  /** @type {(string | null)[][]} the likeliest next pieces after each token */
  next = [];
  /** @type {Float32Array} of those pieces */
  probabilities = new Float32Array();
  /** @type {Float32Array} */
  surprisal = new Float32Array();

  /**
   * @param {ClientTrace | undefined} previous from the frame before
   * @param {string} text
   * @param {{model: string, spans: [number, number][], kept: number, block: number,
   *   next: (string | null)[][], slices: (Slice & {kept: number})[]}} header
   * @param {Float32Array[]} arrays this pane's are taken off the front
   */
  constructor(previous, text, { model, spans, kept, block, next, slices }, arrays) {
    const [probabilities, surprisal, ...sliced] = arrays.splice(0, 2 + slices.length);
    this.model = model;
    this.text = text;
    this.block = block;
    this.tokens =
      previous?.text === text && previous.model === model
        ? previous.tokens
        : getSharedTokens(text, spans);
    this.next = [...(previous?.next.slice(0, kept) ?? []), ...next];
    this.probabilities = appendValues(
      previous?.probabilities,
      kept * this.next[0].length,
      probabilities,
    );
    this.surprisal = appendValues(previous?.surprisal, kept, surprisal);
    slices.forEach((slice, index) => {
      const old = previous ? previous.#slices.get(getSliceKey(slice)) : undefined;
      this.#slices.set(getSliceKey(slice), appendValues(old, slice.kept, sliced[index]));
    });
  }

  /** The numbers of each slice, or null if any has yet to arrive. A whole serves for its window.
   * @param {Slice[]} slices */
  getSlices(slices) {
    /** @param {Slice} slice */
    const findSlice = (slice) => this.#slices.get(getSliceKey(slice));
    const found = slices.flatMap(
      (slice) => findSlice({ ...slice, window: null }) ?? findSlice(slice) ?? [],
    );
    return found.length === slices.length ? found : null;
  }
}

/** Each slice once, in a steady order. @param {Slice[]} slices */
export function deduplicateSlices(slices) {
  const byKey = new Map(slices.map((slice) => [getSliceKey(slice), slice]));
  for (const slice of slices) {
    if (slice.window !== undefined && byKey.has(getSliceKey({ ...slice, window: null })))
      byKey.delete(getSliceKey(slice));
  }
  // By code unit: the first `localeCompare` loads collation data, which delays the first request.
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, slice]) => slice);
}

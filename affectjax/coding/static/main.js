// Start the page, and run what the coder asks for, in order.

import { get } from "./api.js";
import { settleLost } from "./editing.js";
import { viewOf } from "./frames.js";
import { ACTIONS, KEYS } from "./keys.js";
import * as move from "./moving.js";
import { $, element, render } from "./render.js";
import { aus, lastFrame, state } from "./state.js";
import { frameUnder, nearRange, wholeRange } from "./timeline.js";

const POLL_MS = 1500;
let queue = Promise.resolve();
let waiting = 0;
let refreshing = false;
let playing = false;
let refreshTimer;

/** One at a time, so that "step, then 3" codes the frame that was stepped to. */
function enqueue(action) {
  waiting++;
  queue = queue
    .then(action)
    .catch((error) => Object.assign(state, { alert: error.message, playing: false }))
    .finally(() => {
      waiting--;
      render();
    });
  return queue;
}

/** Do what the coder asked. Whatever it is, it stops any playing. */
async function act(action) {
  await enqueue(() => {
    const wasPlaying = state.playing;
    Object.assign(state, { alert: "", playing: false });
    return action(wasPlaying);
  });
  const { video, face, wanted, au } = state;
  sessionStorage.place = JSON.stringify({ video, face, frame: wanted, au });
  refreshIn(100);
  if (state.playing && !playing) play();
}

async function play() {
  playing = true;
  while (state.playing) {
    const [began, { video, view, wanted, loop }] = [performance.now(), state];
    const [first, last] = loop ?? [1, lastFrame()];
    const frame = wanted < first || wanted >= last ? first : wanted + 1;
    const next = await viewOf(video, frame).catch(() => null);
    const seconds = next?.time - view?.time > 0 ? next.time - view.time : 0.04;
    await move.pause((1000 * seconds) / state.speed - (performance.now() - began));
    await enqueue(async () => {
      if (state.playing && state.wanted === wanted) await move.goTo(frame);
      if (!loop && frame === last) state.playing = false;
    });
  }
  playing = false;
}

function refreshIn(milliseconds) {
  clearTimeout(refreshTimer);
  refreshTimer = setTimeout(refresh, milliseconds);
}

/** Take in the tracker's progress, and what other tabs and programs have saved. */
async function refresh() {
  if (refreshing || document.hidden || waiting) return refreshIn(POLL_MS / 5);
  refreshing = true;
  try {
    state.overview = await get("overview");
    await move.refreshTimeline();
    await enqueue(async () => {
      await move.refreshCodes();
      if (move.isOutdated() && !state.rest) await move.goTo(state.wanted);
    });
  } catch (error) {
    state.alert ||= error.message;
    render();
  }
  refreshing = false;
  refreshIn(move.isOutdated() ? POLL_MS / 5 : POLL_MS);
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const action = ACTIONS.get(key);
  // Some keyboards need Alt for a bracket, and report Ctrl with it.
  const isShortcut = event.altKey ? !"[]".includes(key) : event.ctrlKey || event.metaKey;
  if (!action || $("#question").open || (isShortcut && key !== "z")) return;
  event.preventDefault();
  if (event.repeat && (waiting || !key.startsWith("arrow"))) return;
  act((wasPlaying) => action({ shiftKey: event.shiftKey, wasPlaying }));
}

function onClick(selector, action) {
  $(selector).addEventListener("click", (event) => act(() => action(event)));
}

async function start() {
  state.overview = await get("overview");
  const { au = aus()[0], ...place } = JSON.parse(sessionStorage.place ?? "{}");
  const unfinished = ({ tracks }) => tracks.some(({ toCode }) => toCode);
  state.au = au;
  await move.open({ video: Math.max(state.overview.videos.findIndex(unfinished), 0), ...place });
}

for (const [keys, meaning] of KEYS) {
  $("#keys").append(element("dt", {}, keys), element("dd", {}, meaning));
}
addEventListener("keydown", onKey);
addEventListener("resize", render);
addEventListener("beforeunload", (event) => waiting > 1 && event.preventDefault());
onClick("#aus", ({ target }) => move.chooseAU(target.closest("li")?.id ?? state.au));
onClick("#boxes", ({ target }) => target.value && move.chooseFace(Number(target.value)));
onClick("#timeline", (event) => move.step(frameUnder(event, nearRange()) - state.wanted));
onClick("#overview", (event) => move.step(frameUnder(event, wholeRange()) - state.wanted));
onClick("#restore", () => settleLost("restore"));
onClick("#forget", () => settleLost("forget"));
$("#videos").addEventListener("change", ({ target }) => {
  const video = target.selectedIndex;
  target.blur();
  act(() => move.open({ video }));
});
act(start);

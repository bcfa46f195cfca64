// Going to a frame, a face or a video.

import { get } from "./api.js";
import { forget, prefetch, viewOf } from "./frames.js";
import { $, ask, render } from "./render.js";
import { aus, cellsToCode, keyframes, lastFrame, state, trackPath } from "./state.js";

const AHEAD = 10;
const LOOP_REACH = 15;
const [PATIENCE_MS, RETRY_MS] = [20_000, 100];

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const isNear = (frame) => frame < lastFrame() + 300;

/** Fetch one part of the state. An answer that comes after a move to another face is dropped. */
async function fetchFor(part, take) {
  const track = trackPath();
  const answer = await get(`${track}/${part}`);
  if (track === trackPath()) take(answer);
}

export const refreshCodes = () => fetchFor("codes", (answer) => Object.assign(state, answer));

export async function refreshTimeline() {
  const { au } = state;
  await fetchFor("timeline", (timeline) => Object.assign(state, { timeline }));
  if (!state.guesses) return;
  await fetchFor(`guesses/${au}`, (guesses) => {
    if (state.guesses && au === state.au) state.guesses = guesses;
  });
}

const lacksIds = (view) => view?.faces.some(({ id }) => id === null);

/** Whether the tracker has since got to the frame on screen. */
export const isOutdated = ({ view, wanted, timeline } = state) =>
  view?.frame !== wanted || (lacksIds(view) && wanted <= timeline?.surveyed);

export async function goTo(frame, direction = 1) {
  const { video } = state;
  const wanted = Math.max(state.timeline?.sure ? Math.min(frame, lastFrame()) : frame, 1);
  prefetch(video, []);
  let view = await viewOf(video, wanted);
  if (isOutdated({ view, wanted, timeline: state.timeline }) && view) {
    forget(video, wanted);
    view = await viewOf(video, wanted);
  }
  Object.assign(state, { wanted, rest: null });
  // Keys that were typed ahead wait their turn, if the server is nearly there.
  for (let waited = 0; !view && waited < PATIENCE_MS && isNear(wanted); waited += RETRY_MS) {
    render();
    await pause(RETRY_MS);
    view = await viewOf(video, wanted);
  }
  state.view = view ?? state.view;
  const near = Array.from({ length: AHEAD }, (_, step) => wanted + direction * (step + 1));
  const next = cellsToCode().find((cell) => cell.frame > wanted)?.frame;
  const likely = [...near, wanted - direction, ...(state.playing ? [] : [next])];
  prefetch(
    video,
    likely.filter((one) => one >= 1 && one <= lastFrame()),
  );
}

// While the length is unknown, a step may go just past what has been read.
const reach = () => lastFrame() + (state.timeline?.sure ? 0 : 10);
export const step = (by) => goTo(Math.min(state.wanted + by, reach()), Math.sign(by));

export async function open({ video, face, frame }) {
  if (video !== state.video) Object.assign(state, { view: null, loop: null, playing: false });
  face ??= state.overview.videos[video].tracks[0]?.face ?? 0;
  Object.assign(state, { video, face, codes: {}, subject: null, timeline: null, rest: null });
  state.guesses &&= {};
  await refreshCodes();
  const suggested = frame ? null : cellsToCode()[0];
  state.au = suggested?.au ?? state.au;
  state.wanted = frame ?? suggested?.frame ?? 1;
  render();
  await refreshTimeline();
  await goTo(state.wanted);
}

export const chooseFace = (face) => open({ video: state.video, face, frame: state.wanted });

export function nextFace() {
  const ids = state.view?.faces.map(({ id }) => id).filter((id) => id !== null) ?? [];
  if (ids.length) return chooseFace(ids.find((id) => id > state.face) ?? ids[0]);
}

export function nextVideo(by) {
  const video = state.video + by;
  if (video in state.overview.videos) return open({ video });
}

export function chooseAU(au) {
  state.au = au;
  $(`#${au}`)?.scrollIntoView({ block: "nearest" });
  state.guesses &&= {};
  if (state.guesses) return refreshTimeline();
}

export const nextAU = (by) => chooseAU(aus().at((aus().indexOf(state.au) + by) % aus().length));

const nearest = (frames, direction) =>
  direction > 0
    ? frames.find((frame) => frame > state.wanted)
    : frames.findLast((frame) => frame < state.wanted);

export const nextKeyframe = (direction) =>
  goTo(nearest(keyframes(state.au), direction) ?? state.wanted, direction);

/** The next ? of this face; or else of another; or else the first that was skipped. */
export async function nextSuggestion(direction) {
  const order = ({ frame, au }) =>
    frame - state.wanted || aus().indexOf(au) - aus().indexOf(state.au);
  const cells = direction > 0 ? cellsToCode() : cellsToCode().toReversed();
  const next = cells.find((cell) => direction * order(cell) > 0);
  if (!next && direction > 0) {
    state.overview = await get("overview");
    const waiting = state.overview.videos.flatMap(({ tracks }, video) =>
      tracks.filter(({ toCode }) => toCode).map(({ face }) => ({ video, face })),
    );
    const isLater = ({ video, face }) => (video - state.video || face - state.face) > 0;
    if (waiting.length) return open(waiting.find(isLater) ?? waiting[0]);
    state.status = "No suggested frame is left to code.";
  }
  if (!next) return;
  await goTo(next.frame);
  await chooseAU(next.au);
}

export async function askForFrame() {
  const frame = Number(await ask("Go to frame"));
  if (Number.isInteger(frame) && frame > 0) await goTo(frame);
}

export async function flipToRest() {
  const frame = state.ownRests.get(trackPath()) ?? state.timeline?.rest;
  if (!frame) state.status = "No resting face is known yet. Shift+R chooses one.";
  state.rest = state.rest || !frame ? null : await viewOf(state.video, frame);
}

export function markRest() {
  state.ownRests.set(trackPath(), state.wanted);
  state.status = `Frame ${state.wanted} is now the resting face.`;
}

/** Between the AU's keyframes on either side, or else a moment either way. */
export function toggleLoop() {
  const end = (way) => nearest(keyframes(state.au), way) ?? state.wanted + way * LOOP_REACH;
  state.loop = state.loop ? null : [Math.max(end(-1), 1), Math.min(end(1), lastFrame())];
  state.playing = Boolean(state.loop);
}

export function markLoop(end) {
  const ends = (state.loop ?? [1, lastFrame()]).with(end, state.wanted);
  state.loop = ends.toSorted((a, b) => a - b);
}

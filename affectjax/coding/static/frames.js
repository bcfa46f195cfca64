// Frames from the server, decoded ahead of need.

import { get } from "./api.js";

const KEPT = 150;
const views = new Map();
let plan = [];
let working = false;

async function decoded(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  return image;
}

async function load(video, frame) {
  const view = await get(`videos/${video}/frames/${frame}`);
  if (!view) return null;
  const withImage = async (part) => Object.assign(part, { image: await decoded(part.picture) });
  await Promise.all([view, ...view.faces].map(withImage));
  return view;
}

/** Null if the server has not read that far. */
export function viewOf(video, frame) {
  const key = `${video}/${frame}`;
  const view = views.get(key) ?? load(video, frame);
  views.delete(key); // A map keeps its order, so the first is the longest unused.
  views.set(key, view);
  if (views.size > KEPT) views.delete(views.keys().next().value);
  const drop = () => views.delete(key);
  view.then((found) => found ?? drop(), drop);
  return view;
}

export function forget(video, frame) {
  views.delete(`${video}/${frame}`);
}

/** Replaces any earlier plan. They load one at a time, so a jump waits behind one at most. */
export async function prefetch(video, frames) {
  plan = frames.map((frame) => [video, frame]);
  if (working) return;
  working = true;
  while (plan.length) await viewOf(...plan.shift()).catch(() => {});
  working = false;
}

// Giving codes. One is shown only once the server has saved it.

import { post } from "./api.js";
import { chooseAU, goTo, open } from "./moving.js";
import { ask } from "./render.js";
import { codeAt, obstacle, state, trackPath } from "./state.js";

const given = [];

const askWho = () =>
  ask("Who is this? Give a person the same name in every video.", {
    value: state.subject ?? "",
    list: "subjects",
  });

/** `check` may refuse the edit, or add to it. */
async function save(edit, check = () => ({})) {
  const what = `${edit.au} ${edit.code ? `= ${edit.code}` : "cleared"} in frame ${edit.frame}`;
  const [track, { name }] = [trackPath(), state.overview.videos[state.video]];
  const cell = `${track}/${edit.frame}/${edit.au}`;
  state.refusals = state.refusals.filter((refusal) => refusal.cell !== cell);
  try {
    const answer = await post(`${track}/codes`, { ...edit, ...(await check()) });
    Object.assign(state, answer, { status: `Saved: ${what}.` });
    return true;
  } catch (error) {
    state.refusals.push({ cell, text: `Not saved: ${what} of ${name}. ${error.message}` });
    return false;
  }
}

async function checkFor(code) {
  if (state.rest) throw new Error("This is the resting face; press R to go back.");
  const needsFace = /\d/.test(code) || state.view?.frame !== state.wanted;
  if (needsFace && obstacle()) throw new Error(obstacle());
  const subject = state.subject ?? (await askWho());
  if (subject === null) throw new Error("A code needs its subject.");
  return { subject };
}

export async function setCode(code) {
  const { video, face, au, wanted: frame } = state;
  const edit = { frame, au, code, was: codeAt(au, frame) };
  if (code !== edit.was && (await save(edit, () => checkFor(code)))) {
    given.push({ video, face, subject: state.subject, ...edit });
  }
}

export async function undo() {
  if (given.length === 0) throw new Error("There is nothing to undo in this tab.");
  const { video, face, subject, frame, au, code, was } = given.pop();
  await (trackPath({ video, face }) === trackPath() ? goTo(frame) : open({ video, face, frame }));
  await chooseAU(au);
  await save({ frame, au, subject, code: was, was: code });
}

export async function rename() {
  const subject = await askWho();
  if (subject) Object.assign(state, await post(`${trackPath()}/subject`, { subject }));
}

export async function settleLost(choice) {
  state.overview = await post(`lost/${choice}`);
}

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

async function save(edit) {
  const what = `${edit.au} ${edit.code ? `= ${edit.code}` : "cleared"} in frame ${edit.frame}`;
  const answer = await post(`${trackPath()}/codes`, edit).catch((error) => {
    throw new Error(`Not saved: ${what}. ${error.message}`);
  });
  Object.assign(state, answer, { status: `Saved: ${what}.` });
}

export async function setCode(code) {
  const { video, face, au, view, wanted } = state;
  if (state.rest) throw new Error("Not saved: this is the resting face. Press R to go back.");
  const needsFace = /\d/.test(code);
  if (view?.frame !== wanted || (needsFace && obstacle())) {
    throw new Error(`Not saved. ${obstacle()}`);
  }
  const edit = { frame: view.frame, au, code, was: codeAt(au, view.frame) };
  if (code === edit.was) return;
  const subject = state.subject ?? (await askWho());
  if (subject === null) throw new Error("Not saved: a code needs its subject.");
  await save({ ...edit, subject });
  given.push({ video, face, subject, ...edit });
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

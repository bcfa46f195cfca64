// What the page knows, and what follows from it.

export const TO_CODE = "?";

export const state = {
  overview: { table: "", aus: [], videos: [], subjects: [], lost: 0 },
  video: 0,
  face: 0,
  au: "",
  view: null, // The frame on screen, which is the one that a key codes.
  wanted: 1, // It differs from that frame only while the server has yet to read it.
  codes: {},
  subject: null,
  timeline: null,
  guesses: null,
  rest: null, // The resting frame's view, while it stands in for the frame.
  ownRests: new Map(),
  loop: null,
  playing: false,
  speed: 0.25,
  span: 200,
  status: "",
  alert: "",
  refusals: [], // Each stays on screen until it is made good, or dismissed.
};

export const trackPath = ({ video, face } = state) => `videos/${video}/faces/${face}`;
export const codeAt = (au, frame) => state.codes[au]?.[frame] ?? "";
export const aus = () => state.overview.aus.map(({ au }) => au);
export const lastFrame = () => Math.max(state.timeline?.frames ?? 1, state.view?.frame ?? 1);

export const keyframes = (au) =>
  Object.keys(state.codes[au] ?? {})
    .map(Number)
    .toSorted((a, b) => a - b);

/** By frame, and then in the order of the AUs. */
export const cellsToCode = () =>
  aus()
    .flatMap((au) => keyframes(au).map((frame) => ({ au, frame })))
    .filter(({ au, frame }) => codeAt(au, frame) === TO_CODE)
    .toSorted((a, b) => a.frame - b.frame);

/** Ahead of the tracker a face has no id. It is taken for face 0 while no other has been seen. */
export function chosenFace(view) {
  const [first, ...others] = view.faces;
  const isAlone = first?.id === null && others.length === 0 && !state.timeline?.several;
  return isAlone && state.face === 0 ? first : view.faces.find(({ id }) => id === state.face);
}

/** Why this frame cannot be given an intensity, if it cannot. */
export function obstacle() {
  const { view, wanted, face } = state;
  if (view?.frame !== wanted) return `Reading the video, up to frame ${wanted}…`;
  if (chosenFace(view)) return "";
  if (view.faces.length === 0) return "No face is found in this frame.";
  if (view.faces[0].id === null) return "The tracker has yet to find who is who here…";
  return `Face ${face} is not in this frame. Click another, or press F.`;
}

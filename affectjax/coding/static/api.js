// Addresses are relative, so each one carries the token.

const STOPPED =
  "The server has stopped. All earlier codes are in the table: run the command again, " +
  "and open its new address.";

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(STOPPED);
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered ${response.status}.`);
}

export const get = (path) => request(path);

// With keepalive, a code is saved even if its tab closes at once.
export const post = (path, body = {}) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: true,
  });

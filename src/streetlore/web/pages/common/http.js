// Requests to the page's own server. Each failure throws an Error with a message for the user.

/** Return `path` with the object `query` as its query string. */
export function buildUrl(path, query = {}) {
  return `${path}?${new URLSearchParams(query)}`;
}

/** Return the JSON response to a GET of `path` with `query`. */
export async function getJson(path, query) {
  return (await sendRequest(buildUrl(path, query))).json();
}

/** Return the response to a GET of `path` with `query`, as a Blob. */
export async function getBlob(path, query) {
  return (await sendRequest(buildUrl(path, query))).blob();
}

/** Send `body` to `url` as JSON, and return the JSON response. */
export async function postJson(url, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await sendRequest(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Start it again; this page can stay open.");
  });
  if (response.ok) return response;
  const errorBody = await response.json().catch(() => ({}));
  throw new Error(errorBody.error ?? `The server failed (${response.status}).`);
}

// An HTTPError is an error response from the server. Any other error means that there was no response.
export class HTTPError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const timeoutMs = 5000;

async function sendRequest(method, path, options) {
  const response = await fetch(`api/${path}`, { method, headers: { "X-Dosh-Page": "1" }, ...options });
  const isJSON = response.headers.get("Content-Type") === "application/json";
  const body = await (isJSON ? response.json() : response.text());
  if (!response.ok) throw new HTTPError(response.status, body.error ?? `The server responded with status ${response.status}.`);
  return body;
}

export const get = (path) => sendRequest("GET", path, { signal: AbortSignal.timeout(timeoutMs) });

export const post = (path, options) => sendRequest("POST", path, options);

export const describeError = (error) => (error instanceof HTTPError ? error.message : "The server did not respond.");

// The line to the agent: a stream of views in, actions out.

let token = "";

export function connect(handlers) {
  const stream = new EventSource("events");
  for (const [kind, handle] of Object.entries(handlers)) {
    stream.addEventListener(kind, (event) => handle(event.data && JSON.parse(event.data)));
  }
  stream.addEventListener("hello", (event) => (token = JSON.parse(event.data).token));
  stream.addEventListener("replaced", () => stream.close());
  stream.addEventListener("error", () => {
    // The browser tries again by itself, unless the last answer was a refusal.
    if (stream.readyState === EventSource.CLOSED) setTimeout(connect, 2000, handlers);
  });
}

/** Resolves to the answer, which has an `error` if the action was refused. */
export async function act(name, body = {}) {
  try {
    const request = { method: "POST", headers: { "X-Page-Token": token }, body: JSON.stringify(body) };
    return await (await fetch(`do/${name}`, request)).json();
  } catch {
    return { error: "The kiosk did not answer. Try again." };
  }
}

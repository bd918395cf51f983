// Plays cues. The page never has the microphone: the agent does.

const GAP_S = 0.25;
const START_WAIT_MS = 1500;

const recordings = new Map();
let context;
let sleeper;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function preload(urls) {
  recordings.clear();
  for (const url of urls) {
    recordings.set(url, fetch(url).then((answer) => answer.arrayBuffer()).catch(() => null));
  }
}

/** A running context costs power, and a stopped one may swallow a cue's start. */
export function keepAwake(awake) {
  clearTimeout(sleeper);
  if (awake) (context ??= new AudioContext()).resume();
  else sleeper = setTimeout(() => context?.suspend(), 10_000);
}

/** Resolves once the speaker is quiet again: to false if it could not be played. */
export async function playCue(url, signal, isLast) {
  const bytes = await recordings.get(url);
  if (!bytes || !(await play(bytes.slice(0), signal))) return false;
  await sleep(1000 * (isLast ? context.baseLatency + (context.outputLatency ?? 0) : GAP_S));
  return true;
}

export function playVoice(base64, signal) {
  play(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer, signal);
}

async function play(bytes, signal) {
  keepAwake(true);
  await Promise.race([context.resume(), sleep(START_WAIT_MS)]);
  const buffer = await context.decodeAudioData(bytes).catch(() => null);
  if (!buffer || context.state !== "running" || signal.aborted) return false;
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(context.destination);
  signal.addEventListener("abort", () => source.stop());
  source.start();
  await new Promise((resolve) => (source.onended = resolve));
  return true;
}

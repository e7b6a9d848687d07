// What every part of the page uses: the server, elements and words.

const PATIENCE_MS = 20_000;

export const $ = (id) => document.getElementById(id);

export class Unreachable extends Error {}

export async function ask(route, body = {}, patienceMs = PATIENCE_MS) {
  // Read each time: pasting a new address into this tab changes the token without a reload.
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
  let reply, answer;
  try {
    reply = await fetch(`api/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Token": encodeURIComponent(token) },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(patienceMs),
    });
    answer = await reply.json();
  } catch (error) {
    throw new Unreachable(error.name === "TimeoutError" ? "The server is not answering." : "The server has stopped.");
  }
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

// For whatever the user asks: it is done, or they are told why not. The answer is then null.
export async function attempt(route, body) {
  try {
    const answer = await ask(route, body);
    complain("");
    return answer;
  } catch (error) {
    complain(error.message + (error instanceof Unreachable ? " Try again once it is back." : ""));
    return null;
  }
}

export function complain(text) {
  if (text) (document.querySelector("dialog[open]") ?? document.body).append($("toast")); // or a dialog would cover it
  write("problem", capitalised(text));
  $("toast").hidden = !text;
}
$("dismiss").onclick = () => complain("");

// Text is only ever set as text. It is left alone if it is the same, which keeps a selection.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// As `write`, but an element with nothing to say is hidden.
export function say(id, text) {
  write(id, text || "");
  $(id).hidden = !text;
}

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// Build an element's children again only if `from` has changed, so that no click falls between.
const builtFrom = new Map();
export function rebuild(id, from, children) {
  if ($(id).matches(":active")) return;
  const key = JSON.stringify(from);
  if (builtFrom.get(id) !== key) $(id).replaceChildren(...children().filter(Boolean));
  builtFrom.set(id, key);
}

// A command's words are kept whole, or a line could break between the dashes of a flag.
export const words = (command) => command.split(/( )/).map((word) => (word === " " ? word : make("span", {}, word)));

export function sayCommand(id, command) {
  rebuild(id, command, () => words(command ?? ""));
  $(id).hidden = !command;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, thing, things = `${thing}s`) => `${count.toLocaleString("en")} ${count === 1 ? thing : things}`;
export const signed = (value) => (value <= -0.005 ? "-" : "+") + Math.abs(value).toFixed(2); // never -0.00

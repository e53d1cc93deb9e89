// Asking the server, with its token if it wants one.

import { $ } from "./elements.js";

let unlocking = null;

function unlocked() {
  unlocking ??= new Promise((resolve) => {
    $("#lock").oncancel = (event) => event.preventDefault();
    $("#lock form").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.token = $("#token").value;
      $("#lock form").reset();
      $("#lock").close();
      unlocking = null;
      resolve();
    };
    if (sessionStorage.token) $("#lock h1").textContent = "That token was refused";
    $("#lock").showModal();
  });
  return unlocking;
}

export async function fetched(route, query = {}) {
  const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
  const response = await fetch(`explorer/${route}?${new URLSearchParams(query)}`, { headers });
  if (response.status === 401) return unlocked().then(() => fetched(route, query));
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response;
}

export const ask = async (route, query) => (await fetched(route, query)).json();

/** An asker whose answer never comes if a later question has been put. */
export function latestOnly() {
  let turns = 0;
  return async (route, query) => {
    const turn = ++turns, answer = await ask(route, query);
    return turn === turns ? answer : new Promise(() => {});
  };
}

export const about = await ask("about");

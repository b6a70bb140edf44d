import { t } from "./text.js";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function url(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value].flat().map((v) => [key, v]),
  );
  const search = new URLSearchParams(pairs.filter(([, value]) => value || value === 0)).toString();
  return `/api/${path}${search && `?${search}`}`;
}

export async function request(address, { seconds = 60, ...options } = {}) {
  let response;
  try {
    response = await fetch(address, { ...options, signal: AbortSignal.timeout(seconds * 1000) });
  } catch {
    throw new Refusal(0, t("No answer. Check whether it was done before you try again."));
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, t(detail ?? response.statusText));
}

export const get = async (path, query, seconds) =>
  (await request(url(path, query), { seconds })).json();

export async function send(path, body, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  const response = await request(url(path), { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

// The page is written in English, and its English is the key to the Chinese.
import { PHRASES, WORDS } from "./zh.js";

const chosen = localStorage.getItem("language") ?? navigator.language;
export const language = chosen.startsWith("zh") ? "zh-CN" : "en";

export function switchLanguage() {
  localStorage.setItem("language", language === "en" ? "zh-CN" : "en");
  location.reload();
}

export function t(english, values = {}) {
  const text = language !== "en" && Object.hasOwn(WORDS, english) ? WORDS[english] : english;
  return text.replace(/\{(\w+)\}/g, (whole, key) =>
    Object.hasOwn(values, key) ? values[key] : whole,
  );
}

/** A word of the site file or the record, such as `no_helmet`. */
export const word = (key) =>
  t(key.replaceAll("_", " ").replace(/^plc|^./, (start) => start.toUpperCase()));

/** The monitor's own English, translated where it is one of its known phrases. */
export function phrase(detail) {
  if (language === "en") return detail;
  const translate = (part) => {
    const known = PHRASES.find(([pattern]) => pattern.test(part));
    return known ? part.replace(...known) : part;
  };
  return detail.split("; ").map(translate).join("；");
}

export const place = ({ box, machine, camera, zone }) =>
  [box, machine, [camera, zone].filter(Boolean).join(" / ")].filter(Boolean).join(" · ");

const two = (number) => String(number).padStart(2, "0");
const date = (time) => new Date(typeof time === "number" ? time * 1000 : time);

export function clockTime(time) {
  const at = date(time);
  return [at.getHours(), at.getMinutes(), at.getSeconds()].map(two).join(":");
}

export function dateTime(time) {
  const at = date(time);
  return `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())} ${clockTime(time)}`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  const [h, m, s] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  if (h) return t("{h} h {m} min", { h, m });
  return m ? t("{m} min {s} s", { m, s }) : t("{s} s", { s });
}

/** From a `datetime-local` field, which is in the browser's time zone. */
export const isoTime = (local) => local && new Date(local).toISOString();

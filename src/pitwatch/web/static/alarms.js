import { get, send } from "./api.js";
import { ask, timeAndReason, toast } from "./dialogs.js";
import { badge, button, el, fill, reconcile } from "./dom.js";
import { showEvent } from "./event.js";
import { isOffered, loggedIn, reporting, session } from "./session.js";
import { clockTime, dateTime, phrase, place, t, word } from "./text.js";

const MOST_GROUPS = 100;
const MEMBERS_IN_SIGHT = 2;

export const unanswered = (room) => room.alarms.filter((group) => group.state === "unacknowledged");

export function alarmPanel(parent) {
  const [list, count, rest] = [el("div.list"), el("span.count"), el("p.note")];
  let ids = [];
  const all = button(t("Acknowledge all"), () => acknowledge(ids), "quiet");
  all.hidden = true;
  fill(parent, el("div.heading", {}, el("h2", {}, t("Alarms"), count), all), list, rest);

  return (room, isLost) => {
    const waiting = unanswered(room);
    const mayAct = isOffered("operator") && !isLost;
    ids = waiting.flatMap((group) => group.alarms.map((alarm) => alarm.id));
    count.textContent = waiting.length || "";
    all.hidden = !mayAct || waiting.length < 2;
    const groups = room.alarms.slice(0, MOST_GROUPS).map((group) => ({
      ...group,
      alarms: group.alarms.map((one) => ({ ...one, shelved_for: Math.ceil(one.shelved_for / 60) })),
      mayAct,
    }));
    reconcile(list, groups, card);
    const more = room.alarms.length - groups.length;
    const calm = isLost ? t("Unknown") : t("No alarms");
    rest.textContent = more ? t("and {n} more", { n: more }) : groups.length ? "" : calm;
  };
}

const acknowledge = (ids) => loggedIn(() => send("acknowledge", { ids }))();

function card({ state, severity, alarms, mayAct }) {
  const [cause, ...others] = alarms;
  const isStanding = alarms.some((alarm) => alarm.standing);
  const members = others.map((one) => el("li", {}, `${word(one.rule)}: ${place(one)}`));
  const summary = el("summary", {}, t("and {n} more", { n: others.length }));
  const isToday = new Date(cause.raised_at * 1000).toDateString() === new Date().toDateString();
  return el(
    `article.alarm.${severity}.${state}`,
    {},
    el(
      "div.title",
      {},
      badge(severity, word(cause.rule)),
      cause.count > 1 && el("span.times", {}, `×${cause.count}`),
      el("time", {}, (isToday ? clockTime : dateTime)(cause.raised_at)),
    ),
    el("h3", {}, place(cause)),
    cause.detail && el("p", {}, phrase(cause.detail)),
    others.length > MEMBERS_IN_SIGHT
      ? el("details", {}, summary, el("ul", {}, members))
      : el("ul", {}, members),
    el("p.status", {}, `${isStanding ? t("Active") : t("Cleared")}${answer(state, alarms)}`),
    session.mode === "site" && buttons(state, alarms, mayAct),
  );
}

function answer(state, alarms) {
  if (session.mode !== "site") return "";
  if (state === "unacknowledged") return ` · ${t("unacknowledged")}`;
  const [{ shelved_by: by, shelved_for: m }] = alarms;
  if (state === "shelved") return ` · ${t("shelved by {by}, {m} min left", { by, m })}`;
  const answered = alarms.find((alarm) => alarm.acknowledged_by);
  return ` · ${t("acknowledged by {by}", { by: answered.acknowledged_by })}`;
}

function buttons(state, alarms, mayAct) {
  const ids = alarms.map((alarm) => alarm.id);
  const unshelve = loggedIn(() => send("unshelve", { ids }));
  const acts = [
    state === "unacknowledged" && button(t("Acknowledge"), () => acknowledge(ids), "primary"),
    state === "shelved"
      ? button(t("Unshelve"), unshelve, "quiet")
      : button(
          t("Shelve"),
          loggedIn(() => askShelve(ids, alarms[0])),
          "quiet",
        ),
  ];
  const look = button(
    t("Look"),
    reporting(() => showLatest(alarms[0])),
    "quiet",
  );
  return el("div.buttons", {}, mayAct && acts, look);
}

function askShelve(ids, cause) {
  const submit = ({ minutes, reason }) => send("shelve", { ids, minutes: Number(minutes), reason });
  const note = t("A shelved alarm is silent here. It is still recorded, and still stops machines.");
  const title = `${t("Shelve")}: ${word(cause.rule)}, ${place(cause)}`;
  return ask(title, t("Shelve"), submit, el("p", {}, note), timeAndReason());
}

async function showLatest({ rule, camera, zone, machine }) {
  const [event] = await get("events", { rule, camera, zone, machine, state: "raised", limit: 1 });
  if (event) showEvent(event);
  else toast(t("It has not been recorded yet."), true);
}

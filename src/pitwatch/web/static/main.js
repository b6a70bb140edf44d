import { alarmPanel, unanswered } from "./alarms.js";
import { get } from "./api.js";
import { button, byId, el, fill } from "./dom.js";
import { fleetView } from "./fleet.js";
import { historyView } from "./history.js";
import { liveView } from "./live.js";
import { showMachines } from "./machines.js";
import { marksView } from "./marks.js";
import { fetchPictures } from "./pictures.js";
import { reportView } from "./report.js";
import { logIn, logOut, refreshSession, session, sessionChanges } from "./session.js";
import { sound, soundButton } from "./sound.js";
import { clockTime, duration, language, switchLanguage, t, word } from "./text.js";
import { zonesView } from "./zones.js";

const LOST_AFTER = 4000; // ms with no news
const ASK_EVERY = { site: 450, source: 450, hub: 950 };
const SESSION_EVERY = 30000;
const TABS = {
  site: {
    live: [t("Live"), liveView],
    history: [t("History"), historyView],
    report: [t("Shift report"), reportView],
    mistakes: [t("Mistakes"), marksView],
    zones: [t("Zones"), zonesView],
  },
  source: { live: [t("Live"), liveView] },
  hub: { boxes: [t("Boxes"), fleetView] },
};

const showAlarms = alarmPanel(byId("alarms"));
let view = null;
let room = null;
let heardAt = performance.now();
let askedAt = -Infinity;
let sessionAt = -Infinity;
let isAsking = false;
let announced = new Set(); // where nobody can acknowledge, an alarm sounds once

function showView() {
  if (!session.mode) return;
  const tabs = TABS[session.mode];
  const wanted = location.hash.slice(1);
  const current = Object.hasOwn(tabs, wanted) ? wanted : Object.keys(tabs)[0];
  const link = ([key, [title]]) =>
    el("a", { href: `#${key}`, ariaCurrent: key === current ? "page" : null }, title);
  fill(byId("tabs"), session.may_look && Object.entries(tabs).map(link));
  view = session.may_look ? tabs[current][1]() : null;
  const invitation = [
    el("p", {}, t("Log in to see this site.")),
    button(t("Log in"), logIn, "primary"),
  ];
  fill(byId("view"), view?.element ?? el("div.welcome", {}, invitation));
  document.body.dataset.view = view ? current : "welcome";
  render();
}

function showTools() {
  const account = session.name
    ? [
        el("span.note", {}, `${session.name} · ${word(session.role)}`),
        button(t("Log out"), logOut, "quiet"),
      ]
    : session.may_look && session.mode === "site" && button(t("Log in"), logIn, "quiet");
  const other = button(language === "en" ? "中文" : "English", switchLanguage, "quiet");
  fill(byId("tools"), soundButton, other, account);
}

async function ask() {
  const now = performance.now();
  if (isAsking || now - askedAt < (ASK_EVERY[session.mode] ?? 1000)) return;
  [isAsking, askedAt] = [true, now];
  try {
    if (now - sessionAt > SESSION_EVERY) {
      await refreshSession();
      sessionAt = now;
    }
    if (session.may_look) {
      const asked = performance.now();
      [room, heardAt] = [await get("room", {}, 10), asked];
    }
  } catch (error) {
    if (error.status === 401) sessionAt = -Infinity;
  } finally {
    isAsking = false;
    render();
  }
}

/** Why the page cannot be believed, if it cannot. */
function warning(isLost) {
  if (!isLost) return room?.broker_lost && t("BROKER LOST. Nothing here is live.");
  if (session.mode && !session.may_look) return room && t("Logged out. Nothing here is live.");
  const time = duration((performance.now() - heardAt) / 1000);
  return t("CONNECTION LOST for {time}. Nothing here is live.", { time });
}

function render() {
  const isLost = performance.now() - heardAt > LOST_AFTER;
  const banner = warning(isLost);
  Object.assign(byId("banner"), { textContent: banner || "", hidden: !banner });
  document.body.classList.toggle("lost", Boolean(banner));
  byId("clock").textContent = room ? clockTime(room.time) : "";
  if (banner) sound("lost");
  if (!room || !view) return;
  const waiting = unanswered(room);
  if (session.mode !== "hub") {
    byId("box-name").textContent = room.boxes[0].name;
    showMachines(byId("machines"), room.boxes[0], isLost);
  }
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}pitwatch ${byId("box-name").textContent}`;
  showAlarms(room, isLost);
  view.update?.(room, isLost);
  if (!banner) announce(waiting);
}

function announce(waiting) {
  const alarms = waiting.flatMap((group) => group.alarms);
  const loud = alarms.filter((alarm) => session.mode === "site" || !announced.has(alarm.id));
  const kind = loud.some((alarm) => alarm.severity === "critical") ? "critical" : "warning";
  if (!loud.length || sound(kind)) announced = new Set(alarms.map((alarm) => alarm.id));
}

function tick() {
  const screens = view?.screens?.() ?? [];
  screens.forEach((screen) => screen.tick());
  if (isAsking) render();
  ask();
  fetchPictures(screens);
}

document.documentElement.lang = language;
addEventListener("hashchange", showView);
sessionChanges.addEventListener("change", () => {
  if (!session.may_look) document.querySelectorAll("dialog.wide").forEach((one) => one.close());
  if (!room) heardAt = performance.now();
  showTools();
  showView();
});
showTools();
new Worker("/static/ticker.js").onmessage = tick;
tick();

import { get, send, url } from "./api.js";
import { open } from "./dialogs.js";
import { badge, button, el, fill } from "./dom.js";
import { isOffered, logIn, session } from "./session.js";
import { dateTime, duration, phrase, place, t, word } from "./text.js";

const LOOK_EVERY = 2000; // ms, for a clip that is still being recorded
const LOOKS = 70;

export const markName = (kind) => (kind === "false" ? t("False alarm") : t("Missed someone"));

export function showEvent(event) {
  const [snapshot, clip, marks] = [el("div"), el("div"), el("div.buttons")];
  const problem = el("p.problem", { role: "alert" });
  const facts = [dateTime(event.wall_time), event.duration && duration(event.duration)];
  const dialog = open(
    `${word(event.rule)}${place(event) && `: ${place(event)}`}`,
    el(
      "p",
      {},
      badge(event.severity, word(event.severity)),
      " ",
      facts.filter(Boolean).join(" · "),
    ),
    el("p", {}, phrase(event.detail)),
    el("div.evidence", {}, snapshot, clip),
    problem,
    el(
      "div.buttons",
      {},
      marks,
      button(t("Close"), () => dialog.close()),
    ),
  );
  dialog.classList.add("wide");

  async function mark(kind) {
    try {
      if (!session.name && !(await logIn())) return;
      await send("marks", { event: event.id, kind });
      show(await get(`events/${event.id}`));
    } catch (error) {
      problem.textContent = error.message;
    }
  }

  function show(latest) {
    const address = (media) => url(`events/${event.id}/${media}`);
    if (latest.snapshot && !snapshot.firstChild) {
      fill(snapshot, el("img", { src: address("snapshot"), alt: t("Snapshot") }));
    }
    if (latest.clip && !clip.querySelector("a")) fill(clip, player(address("clip")));
    else if (!latest.clip)
      fill(clip, latest.snapshot && el("p.note", {}, t("No clip, or not yet.")));
    const kinds =
      latest.kind === "alarm" && latest.state === "raised" ? ["false", "missed"] : ["missed"];
    const offers = kinds.map((kind) => button(markName(kind), () => mark(kind), "quiet"));
    const marked = latest.mark && `${markName(latest.mark)} · ${latest.marked_by}`;
    fill(
      marks,
      marked ? badge("info", marked) : latest.clean_frame && isOffered("operator") && offers,
    );
    return latest;
  }

  async function awaitClip(latest) {
    for (let look = 0; look < LOOKS && event.camera && !latest.clip; look++) {
      await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY));
      if (!dialog.open) return;
      latest = await get(`events/${event.id}`).then(show, () => latest);
    }
  }

  awaitClip(show(event));
}

function player(address) {
  const video = el("video", {
    src: address,
    controls: true,
    autoplay: true,
    muted: true,
    loop: true,
  });
  video.onerror = () =>
    video.replaceWith(el("p.note", {}, t("This browser cannot play this camera's format.")));
  return [video, el("a", { href: address, download: "" }, t("Download the clip"))];
}

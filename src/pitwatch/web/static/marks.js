import { get, send, url } from "./api.js";
import { button, el, fill } from "./dom.js";
import { markName } from "./event.js";
import { isOffered, loggedIn, may, reporting } from "./session.js";
import { dateTime, t } from "./text.js";

const MOST_SHOWN = 200;

export function marksView() {
  const sheet = el("div.sheet");
  const load = reporting(async () => {
    const marks = (await get("marks")).sort((a, b) => b.wall_time - a.wall_time);
    const download = may("engineer")
      ? el("a.button", { href: url("marks.zip"), download: "" }, t("Download the frames"))
      : el("span.note", {}, t("An engineer can download them."));
    const about = t("Frames marked as a false alarm or a missed person: {n}", { n: marks.length });
    fill(
      sheet,
      el("div.heading", {}, el("p", {}, about), marks.length > 0 && download),
      el("div.marks", {}, marks.slice(0, MOST_SHOWN).map(card)),
    );
  });

  function card(mark) {
    const undo = loggedIn(() => send(`marks/${mark.id}`, undefined, "DELETE").then(load));
    return el(
      "figure",
      {},
      el("img", { loading: "lazy", alt: "", src: url(`marks/${mark.id}/frame`) }),
      el("h3", {}, `${markName(mark.kind)} · ${mark.camera}`),
      el("p.note", {}, [dateTime(mark.wall_time), mark.by, mark.note].filter(Boolean).join(" · ")),
      isOffered("operator") && button(t("Remove the mark"), undo, "quiet"),
    );
  }

  load();
  return { element: sheet };
}

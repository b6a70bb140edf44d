import { get, url } from "./api.js";
import { badge, button, el, field, fill, row, select, table } from "./dom.js";
import { markName, showEvent } from "./event.js";
import { reporting } from "./session.js";
import { dateTime, isoTime, phrase, place, t, word } from "./text.js";

const PAGE = 100;
const KINDS = ["alarm", "fault", "stop", "bypass", "note"];

export function historyView() {
  const form = el("form.filters");
  const events = table([t("Time"), t("Event"), t("State"), t("Place"), t("Detail"), ""], []);
  const csv = el("a.button", { download: "events.csv" }, t("Download CSV"));
  const empty = el("p.note", { hidden: true }, t("Nothing was recorded."));
  const more = button(t("Show more"), () => load(lastId));
  let lastId = null;
  let asked = 0;

  const load = reporting(async (before) => {
    const given = Object.fromEntries(new FormData(form));
    const filter = { ...given, since: isoTime(given.since), until: isoTime(given.until) };
    csv.href = url("events.csv", filter);
    const turn = ++asked;
    const page = await get("events", { ...filter, before, limit: PAGE });
    if (turn !== asked) return;
    if (!before) fill(events.tBodies[0]);
    events.tBodies[0].append(...page.map(line));
    lastId = page.at(-1)?.id;
    more.hidden = page.length < PAGE;
    empty.hidden = events.tBodies[0].rows.length > 0;
  });

  reporting(async () => {
    const choices = await get("choices");
    const menu = (label, name, values, shown = (value) => value) =>
      field(label, select(name, [["", t("All")], ...values.map((one) => [one, shown(one)])]));
    fill(
      form,
      field(t("From"), el("input", { type: "datetime-local", name: "since" })),
      field(t("To"), el("input", { type: "datetime-local", name: "until" })),
      menu(t("Kind"), "kind", KINDS, word),
      menu(t("Camera"), "camera", choices.camera),
      menu(t("Zone"), "zone", choices.zone),
      menu(t("Machine"), "machine", choices.machine),
      menu(t("Rule"), "rule", choices.rule, word),
      el(
        "div.buttons",
        {},
        button(t("Refresh"), () => load()),
        csv,
      ),
    );
    await load();
  })();

  more.hidden = true;
  form.onchange = () => load();
  return { element: el("div.sheet.events", {}, form, events, empty, more) };
}

function line(event) {
  const look = reporting(async () => showEvent(await get(`events/${event.id}`)));
  return row(
    el("time", {}, dateTime(event.wall_time)),
    badge(event.state === "raised" ? event.severity : "info", word(event.rule)),
    event.state !== "noted" && word(event.state),
    place(event),
    [phrase(event.detail), event.mark && el("b", {}, ` ${markName(event.mark)}`)],
    event.snapshot && button(t("Look"), look, "quiet"),
  );
}

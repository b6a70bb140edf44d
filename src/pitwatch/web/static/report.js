import { get } from "./api.js";
import { button, byId, el, field, fill, row, table } from "./dom.js";
import { reporting } from "./session.js";
import { dateTime, duration, isoTime, place, t, word } from "./text.js";

const SHIFT = 8 * 3600; // seconds

export function reportView() {
  const now = Date.now() / 1000 + 60;
  const time = (name, at) =>
    el("input", { type: "datetime-local", name, value: dateTime(at).slice(0, 16), required: true });
  const [since, until] = [time("since", now - SHIFT), time("until", now)];
  const paper = el("div.report");
  const load = reporting(async () => {
    fill(paper);
    const period = { since: isoTime(since.value), until: isoTime(until.value) };
    fill(paper, sections(await get("report", period)));
  });
  const printing = el(
    "div.buttons",
    {},
    button(t("Print"), () => print()),
  );
  const fields = [field(t("From"), since), field(t("To"), until), printing];
  load();
  return { element: el("div.sheet", {}, el("form.filters", { onchange: load }, fields), paper) };
}

// Rounded down, so that 100% means no gap at all.
const percent = (share) => `${(Math.floor(share * 1000) / 10).toFixed(1)}%`;

const section = (title, heads, rows) => [
  el("h3", {}, title),
  rows.length ? table(heads, rows) : el("p.note", {}, t("None")),
];

function sections(report) {
  const watched = t("The monitor ran for {watched} of {period}.", {
    watched: duration(report.watched_seconds),
    period: duration(report.seconds),
  });
  return [
    el("h2", {}, `${t("Shift report")} · ${byId("box-name").textContent}`),
    el("p", {}, `${dateTime(report.since)} – ${dateTime(report.until)}. ${watched}`),
    section(
      t("Alarms"),
      [t("Camera"), t("Rule"), t("Alarms"), t("Marked false")],
      report.alarms.map((one) => row(one.camera, word(one.rule), one.count, one.false)),
    ),
    section(
      t("Machines"),
      [t("Machine"), t("Stops"), t("Time stopped")],
      report.machines.map((one) => row(one.machine, one.stops, duration(one.stopped_seconds))),
    ),
    section(
      t("Cameras"),
      [t("Camera"), t("Faults"), t("Uptime")],
      report.cameras.map((one) => row(one.camera, one.faults, percent(one.uptime))),
    ),
    section(
      t("Bypasses"),
      [t("Time"), t("Place"), t("Detail")],
      report.bypasses.map((one) => row(dateTime(one.wall_time), place(one), one.detail)),
    ),
  ];
}

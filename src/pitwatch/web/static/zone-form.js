// A field for each key that a rule has. A key that is left alone stays as the site file has it.
import { el, field, select } from "./dom.js";
import { t, word } from "./text.js";

const CLASS_KEYS = ["classes", "helmet", "to"];
const MENUS = {
  severity: ["info", "warning", "critical"],
  judge_by: ["box", "feet"],
  inward: ["up", "down", "left", "right"],
  alarm_on: ["any", "in", "out", "never"],
};
const LABELS = {
  classes: t("Looks for"),
  stops: t("Stops these machines"),
  to: t("Too close to"),
  clear_after: t("Clear after (s)"),
  raise_after: t("Raise after (s)"),
  min_head: t("Least head size (px)"),
  min_size: t("Least size (frame widths)"),
  distance: t("Distance (frame widths)"),
};

/** The fields write straight into `zone`. */
export function zoneFields(zone, site) {
  const defaults = site.rules[zone.rule];
  const set = (key, value) => (value === "" ? delete zone[key] : (zone[key] = value));
  const keys = Object.keys(defaults).filter((key) => key !== "points");
  return keys.map((key) => {
    const label = LABELS[key] ?? word(key);
    if (CLASS_KEYS.includes(key) || key === "stops") {
      const names = key === "stops" ? site.machines : site.classes;
      const change = (chosen) => set(key, chosen.length || key !== "stops" ? chosen : "");
      return names.length > 0 && ticks(label, names, zone[key] ?? defaults[key] ?? [], change);
    }
    if (key in MENUS || key === "armed_by") {
      const choices = MENUS[key]?.map((one) => [one, word(one)]) ?? site.signals.map((s) => [s, s]);
      const menu = select(key, [["", t("Default")], ...choices], zone[key]);
      menu.onchange = () => set(key, menu.value);
      return choices.length > 0 && field(label, menu);
    }
    const input = el("input", { type: "number", name: key, min: 0, step: "any" });
    Object.assign(input, { value: zone[key] ?? "", placeholder: defaults[key] ?? "" });
    input.required = defaults[key] === null;
    input.oninput = () => set(key, input.value && Number(input.value));
    return field(label, input);
  });
}

function ticks(label, names, chosen, change) {
  const ordered = [...new Set([...chosen, ...names])];
  const boxes = ordered.map((value) =>
    el("input", { type: "checkbox", value, checked: chosen.includes(value) }),
  );
  const onchange = () => change(boxes.filter((box) => box.checked).map((box) => box.value));
  const labels = boxes.map((box) => el("label", {}, box, box.value));
  return el("fieldset", { onchange }, el("legend", {}, label), el("div", {}, labels));
}

import { get, send } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { button, el, field, fill, select } from "./dom.js";
import { Screen } from "./pictures.js";
import { logIn, may, reporting } from "./session.js";
import { ShapeEditor } from "./shape-editor.js";
import { t, word } from "./text.js";
import { zoneFields } from "./zone-form.js";

const LINE_RULE = "line_crossing";
const WHOLE_FRAME = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];

export function zonesView() {
  if (!may("engineer")) {
    const advice = el("p", {}, t("Zones are drawn by an engineer."));
    return { element: el("div.sheet", {}, advice, button(t("Log in"), logIn, "primary")) };
  }
  return new ZoneEditor();
}

class ZoneEditor {
  #site = null;
  #screen = null;
  #draft = null; // {name, zone, isNew}
  #stage = el("div.stage");
  #panel = el("div.panel");
  #problem = el("p.problem", { role: "alert" });
  #shape = new ShapeEditor(() => this.#paint());

  constructor() {
    this.element = el("div.editor", {}, this.#stage, this.#panel);
    reporting(async () => {
      this.#site = await get("zones");
      this.#showCamera(Object.keys(this.#site.cameras)[0]);
    })();
  }

  screens() {
    return this.#screen ? [this.#screen] : [];
  }

  get #zones() {
    return new Map(Object.entries(this.#site.cameras[this.#screen.camera] ?? {}));
  }

  #showCamera(camera) {
    this.#screen = new Screen(camera);
    this.#screen.element.append(this.#shape.element);
    fill(this.#stage, this.#screen.element);
    this.#showList();
  }

  #showList() {
    this.#draft = null;
    this.#shape.edit(null);
    const names = Object.keys(this.#site.cameras).map((name) => [name, name]);
    const cameras = select("camera", names, this.#screen.camera);
    cameras.onchange = () => this.#showCamera(cameras.value);
    const entry = ([name, zone]) =>
      button([el("b", {}, name), word(zone.rule)], () => this.#edit(name, zone, false), "entry");
    const unloaded = t("The site file has changes that are not running. Saving loads them too.");
    fill(
      this.#panel,
      !this.#site.is_running && el("p.caution", {}, unloaded),
      field(t("Camera"), cameras),
      [...this.#zones].map(entry),
      button(
        t("New zone"),
        () => this.#edit("", { rule: "intrusion", points: [] }, true),
        "primary",
      ),
    );
  }

  #edit(name, zone, isNew) {
    this.#draft = { name, zone: structuredClone(zone), isNew };
    this.#problem.textContent = "";
    this.#shape.edit(zone.points ?? WHOLE_FRAME, zone.rule === LINE_RULE);
    this.#showForm();
  }

  #showForm() {
    const draft = this.#draft;
    const name = el("input", { value: draft.name, required: true, maxLength: 64 });
    Object.assign(name, {
      readOnly: !draft.isNew,
      oninput: () => (draft.name = name.value.trim()),
    });
    const rules = Object.keys(this.#site.rules).map((rule) => [rule, word(rule)]);
    const rule = select("rule", rules, draft.zone.rule);
    rule.onchange = () => this.#setRule(rule.value);
    const onsubmit = (event) => {
      event.preventDefault();
      this.#save(this.#drawn());
    };
    const isLine = draft.zone.rule === LINE_RULE;
    const hint = isLine
      ? t("Click the line's two ends, then drag them.")
      : t("Click each corner, then the first again. Drag to move; double-click removes a corner.");
    const buttons = [
      el("button.primary", {}, t("Save")),
      button(t("Cancel"), () => this.#showList()),
      button(t("Redraw"), () => this.#shape.edit([], isLine), "quiet"),
      !draft.isNew && button(t("Delete"), () => this.#save(null), "quiet"),
    ];
    const fields = [
      field(t("Name"), name),
      field(t("Rule"), rule),
      zoneFields(draft.zone, this.#site),
    ];
    const last = el("div.last", {}, this.#problem, el("div.buttons", {}, buttons));
    fill(this.#panel, el("form", { onsubmit }, el("p.note", {}, hint), fields, last));
  }

  #setRule(rule) {
    const { zone } = this.#draft;
    if ((rule === LINE_RULE) !== (zone.rule === LINE_RULE))
      this.#shape.edit([], rule === LINE_RULE);
    const kept = Object.entries(zone).filter(([key]) => key in this.#site.rules[rule]);
    this.#draft.zone = { rule, ...Object.fromEntries(kept) };
    this.#showForm();
  }

  /** A zone that covers the whole frame by default goes on doing so. */
  #drawn() {
    const { zone } = this.#draft;
    const { points } = this.#shape;
    const isWhole = !points.length || (!zone.points && String(points) === String(WHOLE_FRAME));
    const { points: _, ...rest } = zone;
    return isWhole && this.#site.rules[zone.rule].points ? rest : { ...zone, points };
  }

  #paint() {
    if (!this.#screen) return;
    const others = [...this.#zones].filter(
      ([name]) => this.#draft?.isNew || name !== this.#draft?.name,
    );
    this.#screen.zones = others.map(([name, { points = WHOLE_FRAME, stops = [] }]) => ({
      name,
      points,
      stops,
      state: "clear",
    }));
    const { points } = this.#shape;
    if (points) this.#screen.zones.push({ name: "", points, stops: [], state: "draft" });
    this.#screen.paint();
  }

  async #save(zone) {
    const { name, isNew } = this.#draft;
    if (isNew && this.#zones.has(name)) {
      this.#problem.textContent = t("This camera already has a zone of that name.");
      return;
    }
    if (!(await this.#confirm(zone))) return;
    const change = { revision: this.#site.revision, camera: this.#screen.camera, name, zone };
    this.#panel.inert = true;
    try {
      this.#site = await send("zones", change, "PUT");
      toast(t("Saved, and running."));
      this.#showList();
    } catch (error) {
      this.#problem.textContent = error.message;
      if (error.status === 409) await reporting(() => this.#catchUp())();
    } finally {
      this.#panel.inert = false;
    }
  }

  #confirm(zone) {
    const { name } = this.#draft;
    const guards = zone?.stops?.length || this.#zones.get(name)?.stops?.length;
    if (zone && !guards) return true;
    const warning = zone?.stops?.length
      ? t("A new or changed stop zone stops its machine until someone has walked through it.")
      : t("This zone will no longer stop a machine.");
    const verb = zone ? t("Save") : t("Delete");
    return ask(`${verb}: ${name}`, verb, () => {}, guards > 0 && el("p.caution", {}, warning));
  }

  /** The draft survives another person's change, unless that was to this very zone. */
  async #catchUp() {
    const { name } = this.#draft;
    const before = JSON.stringify(this.#zones.get(name));
    this.#site = await get("zones");
    const theirs = this.#zones.get(name);
    if (JSON.stringify(theirs) === before) {
      this.#problem.append(" ", t("This zone was not touched. Save again to add your change."));
      return this.#paint();
    }
    if (theirs) this.#edit(name, theirs, false);
    else this.#draft.isNew = true;
    this.#problem.textContent = t("Someone else has changed this zone. Yours was not saved.");
  }
}

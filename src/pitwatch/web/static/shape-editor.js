// Drawing and dragging one polygon or line on a camera's screen. Points are fractions of the frame.
import { el, fill } from "./dom.js";
import { t } from "./text.js";

const SNAP = 0.012; // to the frame's edge, so that no strip along it is left unguarded
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const rounded = (value) => Math.round(Math.min(1, Math.max(0, value)) * 1000) / 1000;
const snapped = (value) => (value < SNAP ? 0 : value > 1 - SNAP ? 1 : rounded(value));

export class ShapeEditor {
  #points = null; // null while there is nothing to edit
  #isLine = false;
  #isDrawing = false;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    this.element = el("div.shape", { onpointerdown: (event) => this.#press(event) });
  }

  get points() {
    return this.#points;
  }

  edit(points, isLine = false) {
    [this.#points, this.#isLine] = [points && structuredClone(points), isLine];
    this.#isDrawing = points?.length === 0;
    this.#rebuild();
  }

  #at({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  #press(event) {
    if (!this.#points || event.target !== this.element) return;
    const start = this.#at(event);
    if (this.#isDrawing) {
      this.#points.push(start.map(snapped));
      this.#isDrawing = !(this.#isLine && this.#points.length === 2);
      return this.#rebuild();
    }
    const before = structuredClone(this.#points);
    const along = (axis) => before.map((point) => point[axis]);
    this.#drag(event, (to) => {
      const shift = [0, 1].map((axis) => {
        const [least, most] = [-Math.min(...along(axis)), 1 - Math.max(...along(axis))];
        return Math.min(most, Math.max(least, to[axis] - start[axis]));
      });
      this.#points = before.map((point) =>
        point.map((value, axis) => rounded(value + shift[axis])),
      );
    });
  }

  #drag(event, move) {
    const { target, pointerId } = event;
    target.setPointerCapture(pointerId);
    target.onpointermove = (moved) => {
      // A tap is never quite still, and must not change a stop zone.
      if (Math.hypot(moved.clientX - event.clientX, moved.clientY - event.clientY) < 3) return;
      move(this.#at(moved));
      this.#place();
    };
    target.onlostpointercapture = () => (target.onpointermove = null);
  }

  #corner(index) {
    const remove = () => {
      if (this.#isLine || this.#points.length <= 3) return;
      this.#points.splice(index, 1);
      this.#rebuild();
    };
    return el("button.corner", {
      type: "button",
      ariaLabel: t("Corner {n}", { n: index + 1 }),
      ondblclick: remove,
      onpointerdown: (event) => this.#drag(event, (to) => (this.#points[index] = to.map(snapped))),
      onclick: () => {
        if (!this.#isDrawing || index > 0 || this.#points.length < 3) return;
        this.#isDrawing = false;
        this.#rebuild();
      },
      onkeydown: (event) => {
        const nudge = NUDGES[event.key];
        if (event.key === "Delete") remove();
        if (!nudge) return;
        event.preventDefault();
        this.#points[index] = this.#points[index].map((v, axis) => rounded(v + nudge[axis] / 200));
        this.#place();
      },
    });
  }

  #middle(index) {
    const [a, b] = [this.#points[index], this.#points[(index + 1) % this.#points.length]];
    return [0, 1].map((axis) => rounded((a[axis] + b[axis]) / 2));
  }

  #rebuild() {
    const indices = [...(this.#points ?? []).keys()];
    const split = (index) => () => {
      this.#points.splice(index + 1, 0, this.#middle(index));
      this.#rebuild();
    };
    const adder = (index) =>
      el(
        "button.adder",
        { type: "button", ariaLabel: t("Add a corner"), onclick: split(index) },
        "+",
      );
    const adders = this.#isDrawing || this.#isLine ? [] : indices.map(adder);
    fill(
      this.element,
      indices.map((index) => this.#corner(index)),
      adders,
    );
    this.element.dataset.mode = !this.#points ? "" : this.#isDrawing ? "drawing" : "moving";
    this.#place();
  }

  #place() {
    const points = this.#points ?? [];
    const spots = [...points, ...points.map((_, index) => this.#middle(index))];
    [...this.element.children].forEach(({ style }, index) => {
      [style.left, style.top] = spots[index].map((value) => `${value * 100}%`);
    });
    this.#onChange();
  }
}

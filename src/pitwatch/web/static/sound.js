import { button } from "./dom.js";
import { t } from "./text.js";

const TONES = { critical: [988, 740, 988], warning: [660], lost: [330, 330] };
const APART = { critical: 2000, warning: 5000, lost: 5000 }; // ms

const audio = new AudioContext();
let isMuted = false;
let soundedAt = -Infinity;

const isOn = () => audio.state === "running" && !isMuted;

export const soundButton = button("", () => {
  isMuted = isOn();
  audio.resume();
  show();
});

function show() {
  soundButton.textContent = isOn() ? t("Sound on") : t("Sound off");
  soundButton.className = isOn() ? "quiet" : "attention";
}

// A browser allows sound only after a touch or a key.
for (const gesture of ["click", "keyup"]) {
  addEventListener(gesture, (event) => event.target === soundButton || audio.resume());
}
audio.onstatechange = show;
show();

/** Call it for as long as the sound is wanted: it keeps its own pace, and says if it sounded. */
export function sound(kind) {
  if (!isOn() || performance.now() - soundedAt < APART[kind]) return false;
  soundedAt = performance.now();
  TONES[kind].forEach((frequency, index) => {
    const start = audio.currentTime + index * 0.22;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.4, start).exponentialRampToValueAtTime(0.01, start + 0.2);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.2);
  });
  return true;
}

// Shows one frame of each player at a time, and gives it its controls.
const MILLISECONDS = 1100;

for (const player of document.querySelectorAll(".player")) {
  const frames = [...player.querySelectorAll(".frame")];
  const last = frames.length - 1;
  player.insertAdjacentHTML("beforeend", `<div class="controls">
    <button>Back</button> <button>Play</button> <button>Step</button>
    <input type="range" min="0" max="${last}" value="0" aria-label="Frame"></div>`);
  const [back, play, step, slider] = player.querySelectorAll(".controls > *");
  let timer = null;

  function show(number) {
    slider.value = number; // The slider keeps it within range.
    frames.forEach((frame, index) => { frame.hidden = index !== slider.valueAsNumber; });
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  function advance() {
    show(slider.valueAsNumber + 1);
    if (slider.valueAsNumber === last) pause();
  }

  function start() {
    if (slider.valueAsNumber === last) show(0);
    timer = setInterval(advance, MILLISECONDS);
    play.textContent = "Pause";
  }

  play.onclick = () => (timer ? pause() : start());
  back.onclick = () => { pause(); show(slider.valueAsNumber - 1); };
  step.onclick = () => { pause(); advance(); };
  slider.oninput = () => { pause(); show(slider.valueAsNumber); };
  show(0);
}

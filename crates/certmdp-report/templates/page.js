"use strict";
// All plots and numbers are prerendered. This script only selects which to show.

for (const slider of document.querySelectorAll(".slider")) {
  const [play, input, label] = slider.querySelector(".controls").children;
  const frames = slider.querySelectorAll("template");
  const stage = slider.querySelector(".stage");
  let timer = null;
  const updateView = () => {
    const frame = frames[input.value];
    stage.replaceChildren(frame.content.cloneNode(true));
    slider.style.cssText = frame.dataset.style;
    label.textContent = frame.dataset.label;
    input.setAttribute("aria-valuetext", frame.dataset.label);
  };
  const setPlaying = (isPlaying) => {
    clearInterval(timer);
    timer = isPlaying ? setInterval(advanceFrame, Math.min(700, Math.max(100, 10000 / frames.length))) : null;
    play.setAttribute("aria-pressed", isPlaying);
    play.textContent = isPlaying ? "Pause" : "Play";
  };
  const advanceFrame = () => {
    input.stepUp();
    updateView();
    if (input.value === input.max) setPlaying(false);
  };
  input.addEventListener("input", () => {
    setPlaying(false);
    updateView();
  });
  play.addEventListener("click", () => {
    if (timer === null && input.value === input.max) input.value = 0;
    setPlaying(timer === null);
    updateView();
  });
  updateView();
}

for (const search of document.querySelectorAll(".search")) {
  const PAGE_SIZE = 50;
  const [input, matchCount, body, more, data] =
    ["input", "output", "tbody", "button", "script"].map((tag) => search.querySelector(tag));
  const rows = JSON.parse(data.textContent);
  const classes = [...search.querySelectorAll("th")].map((title) => title.className);
  const normalizeText = (text) => text.toLowerCase().replace(/\s/g, "");
  const keys = rows.map(([state, action]) => [normalizeText(state), normalizeText(action)]);
  let rowLimit = PAGE_SIZE;
  const updateView = () => {
    const query = normalizeText(input.value);
    const matches = [[], []];
    keys.forEach(([state, action], row) => {
      if (state.includes(query) || action.includes(query)) matches[state === query ? 0 : 1].push(rows[row]);
    });
    const all = matches.flat();
    body.replaceChildren();
    for (const cells of all.slice(0, rowLimit)) {
      const row = body.insertRow();
      cells.forEach((text, column) => Object.assign(row.insertCell(), { textContent: text, className: classes[column] }));
    }
    matchCount.textContent = `${all.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
    more.hidden = all.length <= rowLimit;
  };
  input.addEventListener("input", () => {
    rowLimit = PAGE_SIZE;
    updateView();
  });
  more.addEventListener("click", () => {
    rowLimit *= 4;
    updateView();
  });
  updateView();
}

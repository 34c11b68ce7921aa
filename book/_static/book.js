// What the theme lacks. All of it works from a folder, where a page may not fetch a file.

// To centre a numbered equation, MathJax leaves as much room on its left as the number takes.
if (window.MathJax && innerWidth <= 540) MathJax.chtml = { displayAlign: "left" };

document.addEventListener("DOMContentLoaded", () => {
  const root = document.documentElement.dataset.content_root;
  const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];

  // The frames are keyed by the sliders' positions, such as "2,0": see build/figures.py.
  function connectSliders(panel) {
    const image = all("img", panel.parentElement).findLast(
      (each) => each.compareDocumentPosition(panel) & Node.DOCUMENT_POSITION_FOLLOWING,
    );
    const inputs = all("input", panel);
    const frames = Object.entries(JSON.parse(panel.dataset.frames)).map(([key, path]) => ({
      position: key.split(","),
      source: root + path,
    }));
    frames.unshift({ position: inputs.map((input) => input.defaultValue), source: image.src });
    const changes = ({ position }) => inputs.filter((input, i) => input.value !== position[i]).length;

    panel.addEventListener("input", ({ target }) => {
      const possible = frames.filter(({ position }) => position[inputs.indexOf(target)] === target.value);
      const [nearest] = possible.sort((a, b) => changes(a) - changes(b));
      image.src = nearest.source;
      inputs.forEach((input, i) => {
        input.value = nearest.position[i];
        input.ariaValueText = JSON.parse(input.dataset.labels)[input.value];
        input.nextElementSibling.value = input.ariaValueText;
      });
    });
  }

  function enlarge(image) {
    const dialog = document.createElement("dialog");
    dialog.className = "enlarged";
    dialog.innerHTML = "<button>Close</button><img>";
    Object.assign(dialog.lastChild, { src: image.src, alt: image.alt });
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  // In a folder a link only shows its file, so each has a copy that loads as a script: see site.py.
  window.saveFile = (name, text) => {
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  };

  function download(event) {
    event.preventDefault();
    const src = `${event.currentTarget.href}.js`;
    document.head.append(Object.assign(document.createElement("script"), { src }));
  }

  // A browser may break the line between a formula and the comma after it.
  function keepPunctuation(formula) {
    const after = formula.nextSibling;
    const mark = after?.nodeType === Node.TEXT_NODE && after.data.match(/^[-,.;:?)]+/);
    if (!mark) return;
    const unbroken = Object.assign(document.createElement("span"), { className: "unbroken" });
    after.splitText(mark[0].length);
    formula.before(unbroken);
    unbroken.append(formula, after);
  }

  all("span.math").forEach(keepPunctuation);
  all(".sliders").forEach(connectSliders);
  for (const image of all("article img")) {
    image.tabIndex = 0;
    image.addEventListener("click", () => enlarge(image));
    image.addEventListener("keypress", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      enlarge(image);
    });
  }
  for (const link of all("a[href*='_sources/']")) link.addEventListener("click", download);
  for (const menu of all("dialog[id$='sidebar-modal']")) {
    menu.addEventListener("click", ({ target }) => target.closest("a") && menu.close());
  }
});

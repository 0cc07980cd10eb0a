// Completes the command that runs a runbook, and copies it.

const command = /** @type {HTMLElement} */ (document.getElementById("command"));
const button = /** @type {HTMLElement} */ (document.getElementById("copy"));

/** @param {string} word */
const quote = (word) => (/^[\w+=/.,:@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// A build cannot know where it will be hosted.
document.getElementById("catalog")?.replaceChildren(quote(new URL("..", import.meta.url).href));

const values = /** @type {HTMLElement} */ (document.getElementById("values"));
values.hidden = false;
values.addEventListener("input", () => {
  const flags = [...values.querySelectorAll("input")].flatMap((field) => {
    const typed = "list" in field.dataset ? field.value.split(",").map((item) => item.trim()) : [field.value];
    return typed.filter(Boolean).map((value) => ` \\\n  --param ${quote(`${field.name}=${value}`)}`);
  });
  document.getElementById("params")?.replaceChildren(flags.join(""));
});

button.hidden = false;
button.addEventListener("blur", () => button.replaceChildren("Copy"));
button.addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(command.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(command);
    button.textContent = "Selected: copy it now";
  }
});

// For someone who is signed in, brings the console's Run form and recent runs onto a runbook's page.

const place = /** @type {HTMLElement} */ (document.getElementById("run-here"));

// Unlike fetch, this parses the page without its text passing through a script.
const request = new XMLHttpRequest();
request.open("GET", /** @type {HTMLAnchorElement} */ (place.querySelector("a")).href);
request.responseType = "document";
request.addEventListener("load", () => {
  const part = request.status === 200 ? request.responseXML?.getElementById("run-here") : null;
  if (part) place.replaceWith(part);
});
request.send();

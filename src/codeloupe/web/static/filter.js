// Back may bring a page out of the browser's memory, with the filter that was typed for the next one still in its box.

addEventListener("pageshow", ({ persisted }) => persisted && document.querySelector(".nav-filter").reset());

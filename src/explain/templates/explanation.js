// The page is whole without this, which only helps to get about in it.
"use strict";

for (const overview of document.querySelectorAll(".overview")) {
  overview.addEventListener("click", (event) => {
    const plot = overview.querySelector("rect.frame").getBoundingClientRect();
    const picture = document.getElementById(overview.dataset.picture).getBoundingClientRect();
    const share = (event.clientX - plot.left) / plot.width;
    if (event.target.closest("svg") && share >= 0 && share <= 1) {
      scrollBy(0, picture.top + share * picture.height - innerHeight / 2);
    }
  });
}

for (const panes of document.querySelectorAll(".panes")) {
  // A bar's title is "WORD in REGISTER".
  const word = (bar) => bar?.textContent.split(" in ")[0];
  panes.querySelector(".picture").addEventListener("click", (event) => {
    const followed = word(event.target.closest(".bars path"));
    for (const bar of panes.querySelectorAll(".bars path")) {
      bar.classList.toggle("followed", word(bar) === followed);
    }
  });

  // The final listings keep up with the picture. A scheduler reorders only within a block.
  const headers = [...panes.querySelectorAll(".strip .block")];
  const ruler = panes.querySelector(".ruler");
  addEventListener("scroll", () => {
    const top = ruler.getBoundingClientRect().bottom;
    const index = Math.max(0, headers.findLastIndex((it) => it.getBoundingClientRect().top <= top));
    const start = headers[index].getBoundingClientRect().top;
    const end = headers[index + 1]?.getBoundingClientRect().top ?? panes.getBoundingClientRect().bottom;
    const share = Math.max(0, (top - start) / (end - start));
    for (const block of panes.querySelectorAll(`[data-block="${headers[index].id}"]`)) {
      block.parentElement.scrollTop = block.offsetTop + share * block.offsetHeight;
    }
  }, { passive: true });
}

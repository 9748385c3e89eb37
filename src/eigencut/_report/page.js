// The search box shows only the members whose names hold its text, in any case and with any accents.
const parts = document.querySelector("#parts"), search = parts?.querySelector("search");
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
if (search) {
  const members = [...parts.querySelectorAll("li")].map((item) => [item, plain(item.textContent)]);
  search.hidden = false;
  search.addEventListener("input", (event) => {
    const wanted = plain(event.target.value.trim());
    const whole = /^\d+$/.test(wanted) && members.some(([, name]) => name === wanted); // 6 is not 16 or 60
    for (const [item, name] of members) item.hidden = whole ? name !== wanted : !name.includes(wanted);
    for (const fold of parts.querySelectorAll("details")) fold.open = wanted && fold.querySelector("li:not([hidden])");
    const count = members.filter(([item]) => !item.hidden).length;
    search.querySelector("output").value = wanted && `${count || "None"} of the listed names`;
    parts.classList.toggle("searching", wanted !== "");
  });
}

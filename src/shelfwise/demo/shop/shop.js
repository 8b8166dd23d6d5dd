// A storefront on shelfwise's public API. It holds no key: the site's own server gives it a token for one user.
// Whatever the API sends goes into the page through textContent, so it stays text.

const FIELDS = ["title", "category", "price", "image_url"];
const SEEN_SHARE = 0.5, SEEN_MS = 500, SEND_MS = 1000;

const $ = (selector, within = document) => within.querySelector(selector);
const copyOf = (id) => $(`template#${id}`).content.firstElementChild.cloneNode(true);
const say = (text) => { $("#status").textContent = text; };
const orSay = (work) => (...given) => work(...given).catch((error) => say(error.message));

// Calling the API

let session;

async function signIn(wish = "") {
  session = await (await fetch(`/token?${wish}`, { method: "POST" })).json();
}

async function call(route, body, mayRenew = true) {
  const response = await fetch(`${session.api}/v1/${route}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: route === "events", // so that the last ones outlive the page
  });
  if (response.status === 401 && mayRenew) return signIn().then(() => call(route, body, false));
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.json();
}

// Events. Each has an id, so one that is sent twice counts once.

const waiting = new Set();
let sending = Promise.resolve();

function track(type, slot) {
  waiting.add({ event_id: crypto.randomUUID(), type, ...slot });
}

function flush() {
  return sending = sending.catch(() => {}).then(async () => {
    while (waiting.size) {
      const events = [...waiting].slice(0, 100);
      await call("events", { events });
      events.forEach((event) => waiting.delete(event));
    }
  });
}

setInterval(() => flush().catch(() => {}), SEND_MS);
addEventListener("pagehide", flush);

// Impressions. A card counts once half of it has been on screen for half a second.

const unseen = new Map(), inView = new Map(); // by card: its slot, and since when

const watcher = new IntersectionObserver((entries) => {
  for (const { target, intersectionRatio } of entries) {
    intersectionRatio >= SEEN_SHARE ? inView.set(target, Date.now()) : inView.delete(target);
  }
}, { threshold: SEEN_SHARE });

function markSeen(card) {
  if (unseen.has(card)) track("impression", unseen.get(card));
  unseen.delete(card);
  inView.delete(card);
  watcher.unobserve(card);
}

setInterval(() => {
  for (const card of unseen.keys()) if (!card.isConnected) unseen.delete(card), markSeen(card);
  for (const [card, since] of inView) {
    const isCovered = document.hidden || ($("dialog").open && !card.closest("dialog"));
    if (isCovered) inView.set(card, Date.now());
    else if (Date.now() - since >= SEEN_MS) markSeen(card);
  }
}, 100);

// Cards and shelves

function paint(picture, { item_id, fields }) {
  const name = fields.title ?? item_id, group = fields.category?.[0] ?? item_id;
  picture.style.setProperty("--hue", [...group].reduce((sum, own) => (31 * sum + own.codePointAt()) % 360, 0));
  picture.ariaHidden = true;
  picture.replaceChildren(fields.image_url ? Object.assign(new Image(), { src: fields.image_url, alt: "" }) : [...name][0]);
  return name;
}

function cardFor(item, slot) {
  const card = copyOf("card");
  card.dataset.item = item.item_id;
  $("b", card).textContent = paint($(".picture", card), item);
  $(".match", card).textContent = `${item.match}% match`;
  $(".price", card).textContent = item.fields.price?.toFixed(2) ?? "";
  $(".why", card).textContent = item.reason;
  $(".open", card).onclick = orSay(() => (markSeen(card), open(item, slot)));
  for (const thumb of card.querySelectorAll(".thumbs button")) {
    thumb.onclick = orSay(async () => {
      markSeen(card);
      track(thumb.value, slot);
      $("dialog").open ? $("dialog").close() : await showPage();
    });
  }
  unseen.set(card, slot);
  watcher.observe(card);
  return card;
}

function shelfFor(title, items, request_id, row) {
  const shelf = copyOf("shelf");
  $("h2", shelf).textContent = title;
  $("ul", shelf).append(...items.map((item, position) => cardFor(item, { item_id: item.item_id, request_id, row, position })));
  return shelf;
}

async function showPage(cursor) {
  await flush(); // What was just done is then in this page.
  const page = await call("page", { fields: FIELDS, cursor });
  const before = new Set([...document.querySelectorAll("main .card")].map((card) => card.dataset.item));
  const shelves = page.rows.map((row, number) => shelfFor(row.title, row.items, page.request_id, number));
  const cards = shelves.flatMap((shelf) => [...shelf.querySelectorAll(".card")]);
  const fresh = cursor || !before.size ? [] : cards.filter((card) => !before.has(card.dataset.item));
  fresh.forEach((card) => card.classList.add("fresh"));
  cursor ? $("main").append(...shelves) : $("main").replaceChildren(...shelves);
  if (page.survey) cards[page.survey.position - 1].closest(".shelf").after(surveyFor(page.survey));
  if (cursor || fresh.length) $(".open", fresh[0] ?? shelves[0])?.focus();
  say(!cards.length ? "There is nothing to show." : fresh.length ? `Your page has changed: ${fresh.length} items are new.` : "");
  $("#more").hidden = !page.next;
  $("#more").onclick = orSay(() => showPage(page.next));
}

async function open(item, slot) {
  const dialog = $("dialog");
  track("click", slot);
  $("h2", dialog).textContent = paint($(".picture", dialog), item);
  $(".why", dialog).textContent = item.reason;
  $("#similar").replaceChildren();
  dialog.returnValue = "";
  dialog.onclose = orSay(async () => {
    if (dialog.returnValue) track(dialog.returnValue, slot);
    await showPage();
  });
  if (!dialog.open) dialog.showModal();
  const similar = await call("similar", { item_ids: [item.item_id], fields: FIELDS, top: 8 });
  $("#similar").replaceChildren(shelfFor("You might also like", similar.items, similar.request_id, 0));
}

// Onboarding and surveys

function choiceFor(type, name, value, text) {
  const choice = copyOf("choice");
  Object.assign($("input", choice), { type, name, value });
  $("b", choice).textContent = text.replaceAll("_", " ");
  return choice;
}

async function onboard() {
  const form = $("#onboarding");
  const { picks, questions } = await call(`onboarding?top=18&${FIELDS.map((own) => `fields=${own}`).join("&")}`);
  $(".picks", form).replaceChildren(...picks.map((item) => {
    const choice = choiceFor("checkbox", "", item.item_id, "");
    $("b", choice).textContent = paint($(".picture", choice), item);
    return choice;
  }));
  $(".questions", form).replaceChildren(...Object.entries(questions).map(([name, { text, multiple, answers }]) => {
    const group = document.createElement("fieldset");
    group.append(Object.assign(document.createElement("legend"), { textContent: text }));
    group.append(...Object.entries(answers).map((own) => choiceFor(multiple ? "checkbox" : "radio", name, ...own)));
    return group;
  }));
  form.hidden = false;
  form.onsubmit = orSay(async (event) => {
    event.preventDefault();
    const chosen = new FormData(form);
    await call("users/profile", {
      picks: [...form.querySelectorAll(".picks :checked")].map((own) => own.value),
      answers: Object.fromEntries([...chosen.keys()].map((name) => [name, chosen.getAll(name)])),
    });
    form.hidden = true;
    await showPage();
    scrollTo(0, 0);
  });
}

function surveyFor(prompt) {
  const form = copyOf("survey"), reasons = $(".reasons", form);
  $("legend", form).textContent = prompt.text;
  $(".answers", form).append(...prompt.answers.map((own) => choiceFor("radio", "answer", own, own)));
  $(".answers input", form).required = true;
  $(".answers", form).onchange = ({ target }) => {
    const offered = prompt.reasons[target.value] ?? [];
    reasons.replaceChildren($("legend", reasons), ...offered.map((own) => choiceFor("radio", "reason", own, own)));
    reasons.hidden = !offered.length;
    $(".text", form).hidden = !prompt.free_text;
  };
  form.onsubmit = orSay(async (event) => {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value);
    await call("surveys/answers", { prompt_id: prompt.prompt_id, ...Object.fromEntries(given) });
    form.replaceChildren("Thank you.");
  });
  return form;
}

// Starting

const start = orSay(async (wish) => {
  await flush(); // These belong to whoever was here before.
  $("main").replaceChildren();
  $("#more").hidden = $("#onboarding").hidden = true;
  await signIn(wish);
  $("#who").textContent = `You are ${session.user}`;
  await (session.is_new ? onboard() : showPage());
});

$("#as-regular").onclick = () => start("regular");
$("#as-new").onclick = () => start("new");
start();

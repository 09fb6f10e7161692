"use strict";

function startSlider(mixer) {
  const [choice, weight, shares, decodes, blank] = ["pair", "weight", "shares", "decodes", "decode"]
    .map((id) => document.getElementById(id));
  const percent = (share) => `${Math.round(100 * share)}%`;
  let pair;

  function card(label, { text, position, copy_rate, cut }) {
    const card = blank.content.cloneNode(true);
    const measures = [];
    if (position === null) card.querySelector(".track i").remove();
    else {
      card.querySelector(".track i").style.left = percent(Math.min(1, Math.max(0, position)));
      measures.push(`Position ${position.toFixed(2).replace("-", "−")}`);
    }
    if (copy_rate !== null) measures.push(`Copy rate ${copy_rate.toFixed(2)}`);
    card.querySelector("h4").textContent = label;
    card.querySelector(".measures").textContent = measures.join(" · ");
    card.querySelector(".text").textContent = text.trim() || "(empty)";
    card.querySelector(".cut").hidden = !cut;
    return card;
  }

  function showWeight() {
    const step = weight.valueAsNumber;
    const onB = Math.round(100 * pair.weights[step]);
    shares.value = `${100 - onB}% A, ${onB}% B`;
    weight.setAttribute("aria-valuetext", shares.value);
    decodes.replaceChildren(...pair.decodes.map(({ method, steps }) => card(method, steps[step])));
  }

  function showPair() {
    // Pairs may differ in their weights. The slider stays as near as it can to where it was.
    const wanted = pair ? pair.weights[weight.valueAsNumber] : 0.5;
    pair = JSON.parse(document.getElementById(`pair-${choice.selectedIndex}`).textContent);
    const distances = pair.weights.map((each) => Math.abs(each - wanted));
    weight.max = pair.weights.length - 1;
    weight.value = distances.indexOf(Math.min(...distances));
    mixer.querySelectorAll(".ends p").forEach((end, side) => {
      end.querySelector("cite").textContent = pair.titles[side];
      end.querySelector("code").textContent = [pair.a, pair.b][side];
    });
    showWeight();
  }

  choice.addEventListener("change", showPair);
  weight.addEventListener("input", showWeight);
  // After Back, a browser restores the controls later than this runs, and tells no listener.
  addEventListener("pageshow", () => setTimeout(showPair));
  showPair();
  mixer.hidden = false;
}

const mixer = document.getElementById("mixer");
if (mixer) startSlider(mixer);

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll("details:not([open], .files *)");
  folded.forEach((each) => (each.open = true));
});
addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)));

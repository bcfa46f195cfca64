// Show the face and the values of the stored frame that is nearest the pointer.

for (const face of document.querySelectorAll(".face")) {
  const data = JSON.parse(face.querySelector("script").textContent);
  let shown = 0;

  const show = (place) => {
    shown = Math.min(Math.max(place, 0), data.frames.length - 1);
    const time = data.times[shown] === null ? "" : `, ${data.times[shown].toFixed(2)} s`;
    face.querySelector("figure img").src = `data:image/jpeg;base64,${data.pictures[shown]}`;
    face.querySelector("figcaption").textContent = `Frame ${data.frames[shown]}${time}`;
    face.style.setProperty("--pointer", `${100 * data.shares[shown]}%`);
    face.querySelectorAll("output").forEach((output, chart) => {
      output.textContent = data.values[shown][chart] ?? "covered";
    });
  };

  face.addEventListener("pointermove", (event) => {
    const box = event.target.closest(".plot")?.getBoundingClientRect();
    if (!box) return;
    const share = (event.clientX - box.left) / box.width;
    const distances = data.shares.map((own) => Math.abs(own - share));
    show(distances.indexOf(Math.min(...distances)));
  });
  face.addEventListener("keydown", ({ key }) => {
    show(shown + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
  });
  show(0);
}

// The button is of no use without this script, so it is hidden until now.

const button = document.querySelector("#print");
button.hidden = false;
button.addEventListener("click", () => print());

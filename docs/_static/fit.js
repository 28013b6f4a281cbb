// Shrinks a formula that is a little too wide for the page. One that is far too wide must be broken.
const SMALLEST = 0.76;

function fitFormulas() {
  const formulas = [...document.querySelectorAll("article .math mjx-math")];
  formulas.forEach(formula => { formula.style.fontSize = ""; });
  const room = formula => formula.closest("div, p").clientWidth - 2;
  const scales = formulas.map(formula => room(formula) / formula.getBoundingClientRect().width);
  scales.forEach((scale, index) => {
    if (0 < scale && scale < 1) formulas[index].style.fontSize = `${100 * Math.max(scale, SMALLEST)}%`;
  });
}

for (const event of ["load", "resize"])
  addEventListener(event, () => window.MathJax?.startup.promise.then(fitFormulas));

// Access to a chart's values by mouse, touch and keyboard. A chart's `cursor` is
// { pointCount, seriesCount, describePoint(pointIndex, seriesIndex), selectPoint(pointIndex, seriesIndex) }.
// A seriesIndex of null means all series, and selectPoint may be null.
function attachCursor(container, readout, { pointCount, seriesCount, describePoint, selectPoint }) {
  let [pointIndex, seriesIndex] = [null, null];
  let isTouch = false;

  function moveCursor(nextPointIndex, nextSeriesIndex) {
    [pointIndex, seriesIndex] = [nextPointIndex, nextSeriesIndex];
    for (const target of container.querySelectorAll("[data-point]")) {
      const [targetPoint, targetSeries] = readTarget(target);
      target.classList.toggle("active", targetPoint === pointIndex && [null, seriesIndex].includes(targetSeries));
    }
    setChildren(readout, describePoint(pointIndex, seriesIndex));
  }

  const readTarget = ({ dataset }) => [Number(dataset.point), dataset.series ? Number(dataset.series) : null];

  container.onpointerdown = (event) => (isTouch = event.pointerType === "touch");
  container.onpointerover = ({ pointerType, target }) => {
    if (pointerType !== "touch" && target.dataset.point) moveCursor(...readTarget(target));
  };
  // A touch screen has no hover, so the first tap shows the values and the second selects them.
  container.onclick = ({ target }) => {
    if (!target.dataset.point) return;
    const isFirstTap = isTouch && readTarget(target)[0] !== pointIndex;
    moveCursor(...readTarget(target));
    if (!isFirstTap) selectPoint?.(pointIndex, seriesIndex);
  };
  container.onfocus = () => container.matches(":focus-visible") && moveCursor(pointIndex ?? 0, seriesIndex);
  container.onkeydown = (event) => {
    const currentIndex = pointIndex ?? 0;
    const seriesChoices = seriesCount > 1 ? [null, ...Array(seriesCount).keys()] : [null];
    const getAdjacentSeries = (step) =>
      seriesChoices.at((seriesChoices.indexOf(seriesIndex) + step) % seriesChoices.length);
    const action = {
      ArrowLeft: () => moveCursor(Math.max(currentIndex - 1, 0), seriesIndex),
      ArrowRight: () => moveCursor(Math.min(currentIndex + 1, pointCount - 1), seriesIndex),
      Home: () => moveCursor(0, seriesIndex),
      End: () => moveCursor(pointCount - 1, seriesIndex),
      ArrowDown: () => moveCursor(currentIndex, getAdjacentSeries(1)),
      ArrowUp: () => moveCursor(currentIndex, getAdjacentSeries(-1)),
      Enter: () => selectPoint?.(currentIndex, seriesIndex),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
}

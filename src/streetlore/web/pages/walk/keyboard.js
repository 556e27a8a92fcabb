// Keyboard shortcuts: moving and turning, the tabs' numbers, and each tab's own keys.
import { getElement, isTyping } from "../common/dom.js";
import { enqueueJob } from "../common/jobs.js";

const TURN_STEP_DEG = 15;
const TILT_STEP_DEG = 10;
const ZOOM_FACTOR = 1.25;
const ARROW_KEY_WIDGET_SELECTOR = "dialog, .maplibregl-map, input[type=range]";

/** Return the jobs of the keys that move `panoramaView`, and of those that only tilt or zoom it. */
function createViewJobs(panoramaView) {
  function followLink(offsetDeg) {
    const panoId = panoramaView.findNeighbourId(offsetDeg);
    return panoId && panoramaView.openPanorama(panoId);
  }

  function adjustView({ turnDeg = 0, tiltDeg = 0, fovFactor = 1 }) {
    const { headingDeg, pitchDeg, fovDeg } = panoramaView;
    panoramaView.setView(headingDeg + turnDeg, pitchDeg + tiltDeg, fovDeg * fovFactor);
  }

  return {
    movementJobs: {
      ArrowUp: () => followLink(0),
      ArrowDown: () => followLink(180),
      ArrowLeft: () => adjustView({ turnDeg: -TURN_STEP_DEG }),
      ArrowRight: () => adjustView({ turnDeg: TURN_STEP_DEG }),
    },
    cameraJobs: {
      PageUp: () => adjustView({ tiltDeg: TILT_STEP_DEG }),
      PageDown: () => adjustView({ tiltDeg: -TILT_STEP_DEG }),
      "+": () => adjustView({ fovFactor: 1 / ZOOM_FACTOR }),
      "-": () => adjustView({ fovFactor: ZOOM_FACTOR }),
    },
  };
}

/** Return whether the keyboard `event` belongs to the browser or to the focused widget. */
function isReservedEvent(event) {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isWidgetArrow =
    event.key.startsWith("Arrow") && event.target.closest(ARROW_KEY_WIDGET_SELECTOR);
  const isActivation = event.key === " " && event.target.matches("button, a");
  const isDialogOpen = getElement("takedown-dialog").open;
  return hasModifier || isWidgetArrow || isActivation || isDialogOpen || isTyping(event);
}

/** Return the visible button whose `data-key` is `key`, or else the tab button of that number. */
function findButton(key) {
  const buttons = [...document.querySelectorAll("section:not([hidden]) [data-key]")];
  const matchingButton = buttons.find(
    (button) => button.offsetParent && button.dataset.key.toLowerCase() === key.toLowerCase(),
  );
  return matchingButton ?? getElement("tabs").children[key - 1];
}

/** Handle key presses for `panoramaView` and for the tab that `getActiveTab` returns. */
export function bindKeyboard(panoramaView, getActiveTab) {
  const { movementJobs, cameraJobs } = createViewJobs(panoramaView);
  let pendingKeyCount = 0;

  function findJob(key) {
    if (!panoramaView.panorama) return undefined;
    const tab = getActiveTab();
    const movementJob = tab.controlsMovement ? undefined : movementJobs[key];
    return tab.jobsByKey?.[key] ?? cameraJobs[key] ?? movementJob;
  }

  addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.activeElement.blur();
    if (isReservedEvent(event)) return;
    const isArrow = event.key.startsWith("Arrow");
    const key = event.shiftKey && isArrow ? `Shift+${event.key}` : event.key;
    const button = findButton(key);
    const job = findJob(key);
    if (!(button || job)) return;
    event.preventDefault();
    // Only arrows auto-repeat, and no faster than their jobs finish.
    if (event.repeat && (pendingKeyCount || !isArrow)) return;
    pendingKeyCount += 1;
    if (button) button.click();
    else enqueueJob(job);
    enqueueJob(() => (pendingKeyCount -= 1));
  });
}

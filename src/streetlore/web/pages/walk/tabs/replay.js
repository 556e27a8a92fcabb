// The Replay tab: an agent's episode or a stored path, step by step against the gold route.
import { createElement, getElement, showMetrics, showStatus } from "../../common/dom.js";
import { getJson } from "../../common/http.js";
import { bindButtons, enqueueJob } from "../../common/jobs.js";
import {
  ORANGE,
  createGoalFeatures,
  createLine,
  createPoint,
  createReferencePath,
} from "../features.js";

const STEP_INTERVAL_MS = 350;
const POSITION_COLOUR = "#8a2be2aa";
const MAX_POSITION_RADIUS_PX = 22; // For a probability of 1.
const SOURCE_LABELS = {
  courier: "The courier run",
  follow: "The follow run",
  paths: "The paths file",
};

/** Return a disc at (`lon`, `lat`) whose area is proportional to `probability`. */
function createPositionPoint([lon, lat, probability]) {
  return createPoint([lon, lat], POSITION_COLOUR, MAX_POSITION_RADIUS_PX * Math.sqrt(probability));
}

/** Return a labelled bar for the `probability` of `actionName`. */
function createProbabilityBar([actionName, probability]) {
  const meter = createElement("meter", { value: probability });
  return createElement("label", {}, actionName, meter, `${Math.round(100 * probability)}%`);
}

/** Return the Replay tab for the sources in `config`, shown in `panoramaView` and `mapView`. */
export function createReplayTab({ panoramaView, mapView, config }) {
  const stepSlider = getElement("replay-step");
  const playbackButton = getElement("toggle-playback");
  let episode, playbackTimer;

  /** Display the step at `stepIndex`, or pause if there is none. */
  async function showStep(stepIndex) {
    const step = episode?.steps[stepIndex];
    if (!step) return pausePlayback();
    stepSlider.value = stepIndex;
    await panoramaView.showPose(step.pano_id, step.heading_deg);
    showMetrics("replay-scores", { step: stepIndex, ...step.scores });
    const bars = Object.entries(step.action_probabilities).map(createProbabilityBar);
    getElement("action-probabilities").replaceChildren(...bars);
    const visitedLonLats = episode.steps.slice(0, stepIndex + 1).map(({ lon_lat }) => lon_lat);
    mapView.drawOverlay([
      createReferencePath(episode.reference_paths[step.reference_path_index]),
      createLine(visitedLonLats, ORANGE),
      ...createGoalFeatures(step.goal_lon_lat, episode.goal_radius_m),
      ...(step.position_distribution ?? []).map(createPositionPoint),
    ]);
  }

  /** Display the step that is `stepCount` after the slider's. */
  function advanceSteps(stepCount) {
    return showStep(Number(stepSlider.value) + stepCount);
  }

  async function loadEpisode() {
    pausePlayback();
    if (!config.replay_sources.length) {
      return showStatus("To replay, start the server with --model RUN, or --routes and --paths.");
    }
    showStatus("Running the episode…");
    const query = { episode_index: getElement("replay-number").value - 1 };
    episode = await getJson(`/replay/${getElement("replay-source").value}`, query);
    showStatus("");
    stepSlider.max = episode.steps.length - 1;
    getElement("replay-text").textContent = episode.text ?? "";
    mapView.fitPositions([...episode.reference_paths[0], episode.steps[0].lon_lat]);
    await showStep(0);
  }

  function pausePlayback() {
    clearTimeout(playbackTimer);
    playbackTimer = null;
    playbackButton.textContent = "Play";
  }

  function scheduleNextStep() {
    playbackButton.textContent = "Pause";
    playbackTimer = setTimeout(async () => {
      await enqueueJob(() => advanceSteps(1));
      if (playbackTimer) scheduleNextStep();
    }, STEP_INTERVAL_MS);
  }

  for (const [value, label] of Object.entries(SOURCE_LABELS)) {
    if (config.replay_sources.includes(value)) {
      getElement("replay-source").append(createElement("option", { value }, label));
    }
  }
  bindButtons({ "load-episode": loadEpisode });
  playbackButton.onclick = () => (playbackTimer ? pausePlayback() : scheduleNextStep());
  stepSlider.oninput = () => enqueueJob(() => advanceSteps(0));
  return {
    controlsMovement: true,
    onEnter: loadEpisode,
    onLeave: pausePlayback,
    jobsByKey: { ArrowLeft: () => advanceSteps(-1), ArrowRight: () => advanceSteps(1) },
  };
}

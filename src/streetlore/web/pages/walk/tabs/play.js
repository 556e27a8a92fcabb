// The Play tab: the courier game or a route's directions, under an agent's rules.
import { createElement, getElement, showMetrics, showStatus } from "../../common/dom.js";
import { postJson } from "../../common/http.js";
import { bindButtons, enqueueJob } from "../../common/jobs.js";
import {
  ORANGE,
  computeCircleLonLats,
  createGoalFeatures,
  createLine,
  createReferencePath,
} from "../features.js";

// Each task's actions, in the order of its environment's action space.
const ACTIONS_BY_TASK = {
  courier: [
    { label: "Forward", key: "ArrowUp", keyLabel: "↑" },
    { label: "Left", key: "ArrowLeft", keyLabel: "←" },
    { label: "Sharp left", key: "Shift+ArrowLeft", keyLabel: "⇧←" },
    { label: "Right", key: "ArrowRight", keyLabel: "→" },
    { label: "Sharp right", key: "Shift+ArrowRight", keyLabel: "⇧→" },
  ],
  follow: [
    { label: "Forward", key: "ArrowUp", keyLabel: "↑" },
    { label: "Left", key: "ArrowLeft", keyLabel: "←" },
    { label: "Right", key: "ArrowRight", keyLabel: "→" },
    { label: "Stop", key: "s", keyLabel: "S" },
  ],
};

/** Return the Play tab, which controls `panoramaView` and draws on `mapView`. */
export function createPlayTab({ panoramaView, mapView }) {
  let taskName, episodeIndex, actions, visitedLonLats;
  let step; // The server's last response. It has a reference path only once the episode has ended.

  /** Request and display the step that follows `newActions`, the episode's actions so far. */
  async function loadStep(newActions) {
    const request = { episode_index: episodeIndex, actions: newActions };
    const previousGoalLonLat = newActions.length ? step.goal_lon_lat : undefined;
    step = await postJson(`/play/${taskName}`, request);
    actions = newActions;
    visitedLonLats.push(step.lon_lat);
    await panoramaView.showPose(step.pano_id, step.heading_deg);
    getElement("game-text").textContent = step.text ?? "Reach the green circle.";
    showMetrics("game-scores", step.scores);
    mapView.drawOverlay([
      ...(step.reference_path ? [createReferencePath(step.reference_path)] : []),
      createLine(step.path ?? visitedLonLats, ORANGE),
      ...createGoalFeatures(step.goal_lon_lat, step.goal_radius_m),
    ]);
    if (step.reference_path) {
      showStatus(step.scores.tc ? "You arrived." : "That is not the goal.");
      mapView.fitPositions([...step.reference_path, step.lon_lat]);
    } else if (step.goal_lon_lat && `${step.goal_lon_lat}` !== `${previousGoalLonLat}`) {
      const circleLonLats = computeCircleLonLats(step.goal_lon_lat, step.goal_radius_m);
      mapView.fitPositions([step.lon_lat, ...circleLonLats]);
    }
  }

  /** Take `action`, an index into the task's actions, unless the episode has ended. */
  async function takeAction(action) {
    if (!step.reference_path) await loadStep([...actions, action]);
  }

  function createActionButton({ label, key, keyLabel }, action) {
    const onclick = () => enqueueJob(() => takeAction(action));
    const keyHint = createElement("kbd", {}, keyLabel);
    const button = createElement("button", { onclick }, `${label} `, keyHint);
    button.dataset.key = key;
    return button;
  }

  async function startEpisode() {
    taskName = getElement("game-task").value;
    episodeIndex = getElement("game-number").value - 1;
    visitedLonLats = [];
    showStatus("");
    getElement("action-buttons").replaceChildren();
    await loadStep([]);
    getElement("action-buttons").append(...ACTIONS_BY_TASK[taskName].map(createActionButton));
    getElement("start-game").focus();
  }

  bindButtons({ "start-game": startEpisode });
  return { controlsMovement: true, onEnter: startEpisode };
}

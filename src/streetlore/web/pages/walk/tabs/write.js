// The Write tab: recording a route, its directions, and a described target at its end.
import { getElement, showStatus } from "../../common/dom.js";
import { getJson, postJson } from "../../common/http.js";
import { bindButtons, bindForm } from "../../common/jobs.js";
import { GREEN, MARKER_RADIUS_PX, ORANGE, createLine, createPoint } from "../features.js";

const HOT_SPOT_ID = "target";

function createEmptyDraft() {
  return {
    waypoints: [], // Each has a panorama's `id` and `lon_lat`.
    targetAnglesDeg: new Map(), // The target's [bearing, elevation], by panorama id.
    startHeadingDeg: undefined,
    endHeadingDeg: undefined,
    hasEnded: false,
  };
}

/** Return the progress of `draft`, and the user's next step. */
function formatDraftStatus(draft) {
  const { waypoints, targetAnglesDeg, hasEnded } = draft;
  if (!waypoints.length) return "Stand at the start, face the way that a reader will, and begin.";
  const hint = hasEnded
    ? "It has ended. You may mark the same spot from the panoramas before and after."
    : "Walk on, or click the map. At the end, put the sight on the hidden spot and mark it.";
  return `${waypoints.length} panoramas; the spot is marked in ${targetAnglesDeg.size}. ${hint}`;
}

/** Return the Write tab, which records the moves of `panoramaView` and draws on `mapView`. */
export function createWriteTab({ panoramaView, mapView }) {
  let draft = createEmptyDraft();

  function showDraft() {
    const lonLats = draft.waypoints.map(({ lon_lat }) => lon_lat);
    const startPoints = lonLats.length ? [createPoint(lonLats[0], GREEN, MARKER_RADIUS_PX)] : [];
    mapView.drawOverlay([createLine(lonLats, ORANGE), ...startPoints]);
    panoramaView.viewer.removeHotSpot(HOT_SPOT_ID);
    if (draft.targetAnglesDeg.has(panoramaView.panorama.id)) {
      const [bearingDeg, elevationDeg] = draft.targetAnglesDeg.get(panoramaView.panorama.id);
      panoramaView.viewer.addHotSpot({
        id: HOT_SPOT_ID,
        pitch: elevationDeg,
        yaw: panoramaView.convertToYawDeg(bearingDeg),
        cssClass: "target-marker",
      });
    }
    getElement("draft-status").textContent = formatDraftStatus(draft);
  }

  function startRoute() {
    const { id, lon, lat } = panoramaView.panorama;
    draft = createEmptyDraft();
    draft.waypoints.push({ id, lon_lat: [lon, lat] });
    draft.startHeadingDeg = panoramaView.headingDeg;
    showDraft();
  }

  /** Extend an open route to the current panorama; a step back removes the last waypoint. */
  async function extendRoute() {
    const { waypoints, hasEnded } = draft;
    const panoId = panoramaView.panorama.id;
    if (waypoints.length && !hasEnded) {
      const query = { start_id: waypoints.at(-1).id, goal_id: panoId };
      if (panoId === waypoints.at(-2)?.id) waypoints.pop();
      else waypoints.push(...(await getJson("/shortest-path", query)).slice(1));
    }
    showDraft();
  }

  function endRoute() {
    if (draft.waypoints.length && !draft.hasEnded) {
      draft.endHeadingDeg = panoramaView.headingDeg;
      draft.hasEnded = true;
    }
    showDraft();
  }

  function markTarget() {
    const { panorama, headingDeg, pitchDeg } = panoramaView;
    if (draft.waypoints.length) draft.targetAnglesDeg.set(panorama.id, [headingDeg, pitchDeg]);
    endRoute();
  }

  async function saveRoute() {
    if (!draft.hasEnded) {
      throw new Error("Begin a route, walk it, and mark the hidden spot at its end.");
    }
    const { route_id, filename } = await postJson("/corpus", {
      pano_ids: draft.waypoints.map(({ id }) => id),
      start_heading_deg: draft.startHeadingDeg,
      end_heading_deg: draft.endHeadingDeg,
      directions: getElement("directions").value,
      description: getElement("description").value,
      target_angles_deg: Object.fromEntries(draft.targetAnglesDeg),
    });
    showStatus(`Saved as route ${route_id} in ${filename}.`);
    getElement("route-form").reset();
    draft = createEmptyDraft();
    showDraft();
  }

  bindButtons({ "start-route": startRoute, "end-route": endRoute, "mark-target": markTarget });
  bindForm("route-form", saveRoute);
  return {
    onEnter() {
      getElement("crosshair").hidden = false;
      showDraft();
    },
    onLeave() {
      getElement("crosshair").hidden = true;
      panoramaView.viewer.removeHotSpot(HOT_SPOT_ID);
    },
    onPanoramaChange: extendRoute,
  };
}

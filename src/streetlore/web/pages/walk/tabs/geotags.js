// The Geotags tab: reviewing located objects, each with its rays and its crops.
import { createElement, getElement } from "../../common/dom.js";
import { buildUrl, getJson, postJson } from "../../common/http.js";
import { bindButtons, enqueueJob } from "../../common/jobs.js";
import { GREEN, MARKER_RADIUS_PX, ORANGE, RED, createLine, createPoint } from "../features.js";
import { offsetLonLat } from "../geometry.js";

const VERDICT_COLOURS = { open: ORANGE, accepted: GREEN, rejected: "#9aa0a8" };
const MAX_CROP_COUNT = 4; // The number that fit across the panel.
const MOVE_STEP_M = 0.25;
const RAY_WIDTH_PX = 1.5;
const MAX_FIT_ZOOM = 19.5;

/** Return the Geotags tab, which shows the selected object in `panoramaView` and `mapView`. */
export function createGeotagsTab({ panoramaView, mapView }) {
  let objects = [];
  let selectedIndex = 0;
  let selectedObject = null; // Unlike the other objects, it has its rays.

  /** Display `object` as the selected one. */
  function showObject(object) {
    selectedObject = objects[selectedIndex] = object;
    const countObjects = (verdict) => objects.filter((other) => other.verdict === verdict).length;
    getElement("object-summary").replaceChildren(
      createElement("b", {}, object.object_class),
      `, ${object.verdict}. Confidence ${object.confidence.toFixed(2)}. `,
      `${selectedIndex + 1} of ${objects.length}; `,
      `${countObjects("accepted")} accepted, ${countObjects("rejected")} rejected.`,
    );
    mapView.draggableMarker.setLngLat(object.lon_lat).addTo(mapView.map);
    const lines = object.rays.map((ray) => createLine(ray.lon_lats, RED, RAY_WIDTH_PX));
    const points = objects.map(({ lon_lat, verdict }, objectIndex) =>
      createPoint(lon_lat, VERDICT_COLOURS[verdict], MARKER_RADIUS_PX, { objectIndex }),
    );
    mapView.drawOverlay([...lines, ...points]);
  }

  /** Return the selected object's nearest rays that start at a panorama of this world. */
  function listCropRays() {
    return selectedObject.rays.filter((ray) => ray.pano_id).slice(0, MAX_CROP_COUNT);
  }

  /** Open the panorama of `ray`, facing along it. */
  function openRayPanorama(ray) {
    return panoramaView.openPanorama(ray.pano_id, ray.bearing_deg, ray.elevation_deg);
  }

  function createCropButton(ray) {
    const { pano_id, bearing_deg, elevation_deg, range_m } = ray;
    // A browser reuses the image of a URL that the page has displayed, whatever its headers say.
    const query = { pano_id, bearing_deg, elevation_deg, timestamp: Date.now() };
    const src = buildUrl("/geotag/crop", query);
    const image = createElement("img", { src, alt: `The object from ${pano_id}` });
    const onclick = () => enqueueJob(() => openRayPanorama(ray));
    return createElement("button", { onclick }, image, `${range_m.toFixed(0)} m`);
  }

  function showCrops() {
    getElement("crops").replaceChildren(...listCropRays().map(createCropButton));
  }

  /** Select the object at `objectIndex`, which wraps round at both ends of the list. */
  async function selectObject(objectIndex) {
    if (!objects.length) return;
    selectedIndex = (objectIndex + objects.length) % objects.length;
    showObject(await getJson("/geotag", { row_id: objects[selectedIndex].row_id }));
    const rayLonLats = selectedObject.rays.flatMap((ray) => ray.lon_lats);
    mapView.fitPositions([selectedObject.lon_lat, ...rayLonLats], MAX_FIT_ZOOM);
    const [nearestRay] = listCropRays();
    if (nearestRay) await openRayPanorama(nearestRay);
    showCrops();
  }

  /** Store `changes`, a `verdict` or a `lon_lat`, for the selected object. */
  async function updateObject(changes) {
    if (!selectedObject) return;
    showObject(await postJson(buildUrl("/geotag", { row_id: selectedObject.row_id }), changes));
  }

  /** Store `verdict`; unless that reopens the object, select the next open one. */
  async function setVerdict(verdict) {
    await updateObject({ verdict });
    const nextIndex = objects.findIndex(
      (object, index) => index > selectedIndex && object.verdict === "open",
    );
    if (verdict !== "open" && nextIndex >= 0) await selectObject(nextIndex);
  }

  /** Move the selected object by `eastM` and `northM` metres. */
  async function moveObject(eastM, northM) {
    if (!selectedObject) return;
    await updateObject({ lon_lat: offsetLonLat(selectedObject.lon_lat, eastM, northM) });
  }

  bindButtons({
    "previous-object": () => selectObject(selectedIndex - 1),
    "next-object": () => selectObject(selectedIndex + 1),
    "accept-object": () => setVerdict("accepted"),
    "reject-object": () => setVerdict("rejected"),
    "reopen-object": () => setVerdict("open"),
  });
  mapView.draggableMarker.on("dragend", () => {
    const lonLat = mapView.draggableMarker.getLngLat().wrap().toArray();
    enqueueJob(() => updateObject({ lon_lat: lonLat }));
  });

  return {
    async onEnter() {
      objects = await getJson("/geotags");
      selectedObject = null;
      getElement("object-summary").textContent =
        "There are no objects. Find some with streetlore geotag run.";
      getElement("crosshair").hidden = false;
      const firstOpenIndex = objects.findIndex(({ verdict }) => verdict === "open");
      await selectObject(Math.max(firstOpenIndex, 0));
    },
    onLeave() {
      mapView.draggableMarker.remove();
      getElement("crops").replaceChildren();
      getElement("crosshair").hidden = true;
    },
    async onWorldChange(hasNewFingerprint) {
      if (!(selectedObject && hasNewFingerprint)) return;
      getElement("crops").replaceChildren();
      showObject(await getJson("/geotag", { row_id: selectedObject.row_id }));
      showCrops();
    },
    async onMapClick(event) {
      const feature = mapView.findOverlayPoint(event.point);
      if (feature) await selectObject(feature.properties.objectIndex);
      return Boolean(feature);
    },
    jobsByKey: {
      "Shift+ArrowLeft": () => moveObject(-MOVE_STEP_M, 0),
      "Shift+ArrowRight": () => moveObject(MOVE_STEP_M, 0),
      "Shift+ArrowUp": () => moveObject(0, MOVE_STEP_M),
      "Shift+ArrowDown": () => moveObject(0, -MOVE_STEP_M),
    },
  };
}

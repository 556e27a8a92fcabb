// The page of `serve`: tabs that share one panorama view and one map.
import { createElement, getElement, showStatus } from "../common/dom.js";
import { getJson } from "../common/http.js";
import { enqueueJob } from "../common/jobs.js";
import { bindKeyboard } from "./keyboard.js";
import { MapView } from "./map_view.js";
import { PanoramaView } from "./panorama_view.js";
import { createScriptingInterface } from "./scripting.js";
import { Synchronizer } from "./synchronizer.js";
import { createGeotagsTab } from "./tabs/geotags.js";
import { createLocateTab } from "./tabs/locate.js";
import { createPlayTab } from "./tabs/play.js";
import { createPrivacyTab } from "./tabs/privacy.js";
import { createReplayTab } from "./tabs/replay.js";
import { createWriteTab } from "./tabs/write.js";

/**
 * @typedef {object} Tab Every member is optional.
 * @property {boolean} controlsMovement Disables the link arrows, the arrow keys and map clicks.
 * @property {Object<string, Function>} jobsByKey The tab's shortcuts that have no button.
 * @property {Function} onEnter
 * @property {Function} onLeave
 * @property {Function} onPanoramaChange
 * @property {Function} onMapClick Takes MapLibre's event, and returns whether it handled it.
 * @property {Function} onImageOutdated The current panorama was blurred or taken down.
 * @property {Function} onWorldChange Takes whether the world's fingerprint has changed.
 */
const TAB_FACTORIES = {
  walk: () => ({}),
  play: createPlayTab,
  replay: createReplayTab,
  locate: createLocateTab,
  geotags: createGeotagsTab,
  privacy: createPrivacyTab,
  write: createWriteTab,
};

/** Return the angle `name` in the hash `parameters`; undefined if it is not a number. */
function parseAngleDeg(parameters, name) {
  const text = parameters.get(name);
  return Number.isFinite(parseFloat(text)) ? Number(text) : undefined;
}

/** Open the panorama in the URL hash, or else the initial one, and return the hash's tab name. */
async function applyHash() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const panoId = parameters.get("pano") ?? config.initial_pano_id;
  const anglesDeg = ["heading", "pitch"].map((name) => parseAngleDeg(parameters, name));
  try {
    if (panoId) await panoramaView.openPanorama(panoId, ...anglesDeg);
  } catch (error) {
    showStatus(error.message, true);
    if (!panoramaView.panorama) {
      await panoramaView.openPanorama(config.initial_pano_id).catch(() => {});
    }
  }
  return parameters.get("tab");
}

/** Leave the active tab, and enter the one called `tabName`. */
async function activateTab(tabName) {
  await activeTab?.onLeave?.();
  activeTab = tabs[tabName];
  document.body.dataset.tab = tabName;
  for (const name of Object.keys(tabs)) {
    getElement(name).hidden = name !== tabName;
    getElement(`tab-${name}`).ariaCurrent = name === tabName;
  }
  getElement("link-arrows").hidden = Boolean(activeTab.controlsMovement);
  mapView.drawOverlay([]);
  panoramaView.updateIndicators();
  // Only the Privacy tab has anything to show in a world without panoramas.
  if (panoramaView.panorama || tabName === "privacy") await activeTab.onEnter?.();
}

/** Return the navigation button of the tab called `tabName`. */
function createTabButton(tabName) {
  const onclick = () =>
    enqueueJob(() => {
      showStatus("");
      return activateTab(tabName);
    });
  const label = tabName[0].toUpperCase() + tabName.slice(1);
  return createElement("button", { id: `tab-${tabName}`, onclick }, label);
}

/** Open the panorama nearest to the map click `event`, unless the active tab handles it. */
async function handleMapClick(event) {
  if (activeTab.controlsMovement || (await activeTab.onMapClick?.(event))) return;
  const { lng: lon, lat } = event.lngLat.wrap();
  await panoramaView.openPanorama((await getJson("/panorama/nearest", { lon, lat })).id);
}

let activeTab;
const getActiveTab = () => activeTab;
const version = await getJson("/version");
const graphPromise = getJson("/graph");
const config = await getJson("/config");
getElement("title").textContent = document.title = config.world_name;

// The first panorama is requested before the map is built, so that the two overlap in time.
const panoramaView = new PanoramaView(config.world_kind);
const tabNamePromise = applyHash();
const mapView = new MapView(getElement("map"), config.initial_lon_lat, config.basemap_url);
panoramaView.mapView = mapView;
mapView.loadGraph(graphPromise).catch((error) => showStatus(error.message, true));
const initialTabName = await tabNamePromise;

const synchronizer = new Synchronizer({ panoramaView, mapView, version, getActiveTab });
const tabs = {};
for (const [name, createTab] of Object.entries(TAB_FACTORIES)) {
  tabs[name] = createTab({ panoramaView, mapView, config, synchronizer });
  getElement("tabs").append(createTabButton(name));
}
panoramaView.onPanoramaChange = () => {
  if (activeTab?.onPanoramaChange) enqueueJob(activeTab.onPanoramaChange);
};
enqueueJob(() => activateTab(Object.hasOwn(tabs, initialTabName) ? initialTabName : "walk"));

mapView.map.on("click", (event) => enqueueJob(() => handleMapClick(event)));
// If the map kept the focus after a click, the arrow keys would pan it instead of moving the user.
mapView.map.getCanvas().addEventListener("pointerup", () => {
  setTimeout(() => document.activeElement.blur());
});
addEventListener("hashchange", () => enqueueJob(applyHash));
bindKeyboard(panoramaView, getActiveTab);
window.streetlore = createScriptingInterface(panoramaView, mapView);

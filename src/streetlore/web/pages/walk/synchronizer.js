// Keeping an open page consistent with a world that other tabs and commands modify.
import { getElement, showStatus } from "../common/dom.js";
import { getJson } from "../common/http.js";
import { enqueueJob } from "../common/jobs.js";

const POLL_INTERVAL_MS = 1000;

export class Synchronizer {
  #panoramaView;
  #mapView;
  #getActiveTab;
  #version;

  /**
   * Start polling, to update `panoramaView`, `mapView` and the tab that `getActiveTab` returns.
   * `version` must have been fetched before the page's graph and image were.
   */
  constructor({ panoramaView, mapView, getActiveTab, version }) {
    this.#panoramaView = panoramaView;
    this.#mapView = mapView;
    this.#getActiveTab = getActiveTab;
    this.#version = version;
    getElement("empty-message").hidden = version.pano_count > 0;
    setTimeout(() => this.#pollVersion(), POLL_INTERVAL_MS);
    document.addEventListener("visibilitychange", () => this.#enqueueUpdateIfStale());
  }

  /** Apply any change of the world to the page. Call it from within a job of `enqueueJob`. */
  async updatePage() {
    const version = await this.#fetchVersion();
    if (!this.#isStale(version)) return;
    const { panorama } = this.#panoramaView;
    const isImageOutdated =
      panorama && (!version.is_present || version.image_digest !== panorama.image);
    if (isImageOutdated) {
      this.#panoramaView.replaceImage(null);
      this.#getActiveTab().onImageOutdated?.();
    }
    const hasNewFingerprint = version.fingerprint !== this.#version.fingerprint;
    if (hasNewFingerprint) await this.#mapView.loadGraph();
    getElement("empty-message").hidden = version.pano_count > 0;
    if (!version.is_present) await this.#leaveRemovedPanorama(version.pano_count);
    else if (isImageOutdated) await this.#panoramaView.reloadPanorama();
    this.#version = version;
    await this.#getActiveTab().onWorldChange?.(hasNewFingerprint);
  }

  /** Open the nearest of the `panoCount` remaining panoramas, or none if there are none. */
  async #leaveRemovedPanorama(panoCount) {
    const { panorama } = this.#panoramaView;
    if (panorama) showStatus(`${panorama.id} is taken down.`);
    if (!panoCount) {
      this.#panoramaView.clearPanorama();
      return this.#mapView.drawOverlay([]);
    }
    const { lon, lat } = panorama ?? { lon: 0, lat: 0 };
    await this.#panoramaView.openPanorama((await getJson("/panorama/nearest", { lon, lat })).id);
  }

  #fetchVersion() {
    return getJson("/version", { pano_id: this.#panoramaView.panorama?.id ?? "" });
  }

  #isStale(version) {
    return (
      version.file_versions !== this.#version.file_versions ||
      version.image_digest !== (this.#panoramaView.panorama?.image ?? null)
    );
  }

  async #enqueueUpdateIfStale() {
    const version = await this.#fetchVersion().catch(() => null); // The server may be restarting.
    if (version && this.#isStale(version)) await enqueueJob(() => this.updatePage());
  }

  async #pollVersion() {
    await this.#enqueueUpdateIfStale();
    setTimeout(() => this.#pollVersion(), POLL_INTERVAL_MS);
  }
}

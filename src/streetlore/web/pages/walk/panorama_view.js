// The current panorama and view direction, with its caption, link arrows, view cone and URL hash.
import { createElement, getElement } from "../common/dom.js";
import { buildUrl, getBlob, getJson, postJson } from "../common/http.js";
import { enqueueJob } from "../common/jobs.js";
import { wrapAngleDeg, wrapHeadingDeg } from "./geometry.js";

const BLANK_SIZE_PX = { width: 4, height: 2 };
const HIGH_RESOLUTION_WIDTH_PX = 4096;
const HIGH_RESOLUTION_DELAY_MS = 700; // A user who keeps moving never requests it.
const HASH_DELAY_MS = 100; // Browsers reject hundreds of URL changes a minute.
const MAX_LINK_OFFSET_DEG = 75;
const ARROW_RADIUS_PX = 56;
const VIEWER_OPTIONS = {
  dynamic: true,
  dynamicUpdate: true,
  friction: 1,
  hfov: 90,
  minHfov: 15,
  autoLoad: true,
  showControls: false,
  disableKeyboardCtrl: true,
  escapeHTML: true,
};

/** Return the decoded panorama that `query` (pano_id, and optionally width_px) selects. */
async function fetchBitmap(query) {
  return createImageBitmap(await getBlob("/panorama/image", query));
}

/** Set the URL hash to `parameters` and the active tab, without a history entry. */
function replaceHash(parameters) {
  const hash = new URLSearchParams({ ...parameters, tab: document.body.dataset.tab });
  history.replaceState(null, "", `#${hash}`);
}

export class PanoramaView {
  panorama; // The response of /panorama; undefined if none is displayed.
  mapView;
  onPanoramaChange = () => {};
  #worldKind;
  #highResolutionTimer;
  #hashTimer;

  /** Create the viewer for a world of `worldKind`: "painted", "photos" or "graph". */
  constructor(worldKind) {
    this.#worldKind = worldKind;
    // One canvas is the viewer's permanent texture, so that a step need not rebuild the viewer.
    this.canvas = createElement("canvas", BLANK_SIZE_PX);
    this.canvas.getContext("2d", { willReadFrequently: true });
    const container = getElement("viewer");
    this.viewer = pannellum.viewer(container, { panorama: this.canvas, ...VIEWER_OPTIONS });
    this.viewer.setUpdate(false);
    this.viewer.on("animatefinished", () => this.updateIndicators());
    container.addEventListener("pointermove", (event) => event.buttons && this.updateIndicators());
  }

  /** The view direction, clockwise from north. */
  get headingDeg() {
    return wrapHeadingDeg(this.panorama.heading_deg + this.viewer.getYaw());
  }

  /** The view direction, above the horizon. */
  get pitchDeg() {
    return this.viewer.getPitch();
  }

  /** The horizontal field of view. */
  get fovDeg() {
    return this.viewer.getHfov();
  }

  /** Display `panoId`, facing `headingDeg` and `pitchDeg`; an undefined angle is unchanged. */
  openPanorama(panoId, headingDeg, pitchDeg) {
    return this.#loadPanorama(panoId, { headingDeg, pitchDeg, onLoad: this.onPanoramaChange });
  }

  /** Display `panoId` level and facing `headingDeg`, loading it only if it is not current. */
  async showPose(panoId, headingDeg) {
    if (panoId === this.panorama.id) this.setView(headingDeg, 0);
    else await this.openPanorama(panoId, headingDeg, 0);
  }

  /** Fetch the current panorama again, without calling `onPanoramaChange`. */
  reloadPanorama() {
    return this.#loadPanorama(this.panorama.id, {});
  }

  /** Display no panorama. */
  clearPanorama() {
    this.panorama = undefined;
    this.replaceImage(null);
    clearTimeout(this.#hashTimer);
    replaceHash({});
    getElement("caption").textContent = getElement("caption").title = "";
    getElement("link-arrows").replaceChildren();
    this.mapView.viewCone.remove();
  }

  /** Display `bitmap`, or nothing if it is null, and cancel any pending high-resolution image. */
  replaceImage(bitmap) {
    clearTimeout(this.#highResolutionTimer);
    this.#highResolutionTimer = null;
    this.#drawTexture(bitmap);
    this.#renderFrame();
  }

  /** Face `headingDeg` and `pitchDeg`, with a horizontal field of view of `fovDeg`. */
  setView(headingDeg, pitchDeg = this.pitchDeg, fovDeg = this.fovDeg) {
    this.viewer.lookAt(pitchDeg, this.convertToYawDeg(headingDeg), fovDeg, false);
    this.#renderFrame();
    this.updateIndicators();
  }

  /** Return the compass direction `headingDeg` relative to the centre of the panorama. */
  convertToYawDeg(headingDeg) {
    return wrapAngleDeg(headingDeg - this.panorama.heading_deg);
  }

  /** Return the id of the neighbour nearest to `offsetDeg` from the view direction, if any. */
  findNeighbourId(offsetDeg) {
    const computeErrorDeg = (link) =>
      Math.abs(wrapAngleDeg(link.heading_deg - this.headingDeg - offsetDeg));
    return this.panorama.links
      .filter((link) => computeErrorDeg(link) < MAX_LINK_OFFSET_DEG)
      .sort((first, second) => computeErrorDeg(first) - computeErrorDeg(second))[0]?.id;
  }

  /** Update the view cone, the link arrows and the URL hash to match the view direction. */
  updateIndicators() {
    if (!this.panorama) return;
    this.mapView?.rotateViewCone(this.headingDeg, this.fovDeg);
    this.panorama.links.forEach((link, index) => {
      const rotation = `rotate(${link.heading_deg - this.headingDeg}deg)`;
      const arrow = getElement("link-arrows").children[index];
      arrow.style.transform = `${rotation} translateY(-${ARROW_RADIUS_PX}px)`;
    });
    clearTimeout(this.#hashTimer);
    this.#hashTimer = setTimeout(() => {
      const heading = this.headingDeg.toFixed(1);
      replaceHash({ pano: this.panorama.id, heading, pitch: this.pitchDeg.toFixed(1) });
    }, HASH_DELAY_MS);
  }

  async #loadPanorama(panoId, { headingDeg, pitchDeg = this.pitchDeg, onLoad }) {
    headingDeg ??= this.panorama && this.headingDeg;
    clearTimeout(this.#highResolutionTimer);
    // In this order, the pixels are never older than the `image` digest that is compared later.
    const query = { pano_id: panoId };
    const panorama = await getJson("/panorama", query);
    const result = panorama.has_image ? await fetchBitmap(query).catch((error) => error) : null;
    this.panorama = panorama;
    headingDeg ??= panorama.links[0]?.heading_deg ?? panorama.heading_deg;
    this.#drawTexture(result instanceof ImageBitmap ? result : null);
    this.mapView?.moveViewCone([panorama.lon, panorama.lat]);
    this.#showCaption();
    this.#showLinkArrows();
    this.setView(headingDeg, pitchDeg);
    onLoad?.();
    if (!panorama.has_image) return;
    if (result instanceof Error) throw result;
    // Prefetching waits for this frame, which it would otherwise slow down.
    const prefetchUrl = buildUrl("/panorama/prefetch", { ...query, heading_deg: headingDeg });
    requestAnimationFrame(() => setTimeout(() => postJson(prefetchUrl).catch(() => {})));
    const loadImage = () => this.#loadHighResolutionImage(panorama);
    this.#highResolutionTimer = setTimeout(loadImage, HIGH_RESOLUTION_DELAY_MS);
  }

  async #loadHighResolutionImage(panorama) {
    const timer = this.#highResolutionTimer;
    const query = { pano_id: panorama.id, width_px: HIGH_RESOLUTION_WIDTH_PX };
    const bitmap = await fetchBitmap(query).catch(() => null);
    const isCurrent = panorama === this.panorama && timer === this.#highResolutionTimer;
    if (bitmap && isCurrent) this.replaceImage(bitmap);
  }

  #drawTexture(bitmap) {
    const { width, height } = bitmap ?? BLANK_SIZE_PX;
    Object.assign(this.canvas, { width, height });
    if (bitmap) this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
  }

  #renderFrame() {
    this.viewer.setUpdate(true).setUpdate(false);
  }

  #showCaption() {
    const { id, captured, credit, licence, has_image } = this.panorama;
    const captureTime = captured?.slice(0, "YYYY-MM-DDThh:mm:ss".length).replace("T", " ");
    const date = this.#worldKind === "painted" ? "painted city" : (captureTime ?? "no date");
    const fields = [id, has_image ? date : "no picture", credit, licence].filter(Boolean);
    getElement("caption").textContent = getElement("caption").title = fields.join(" · ");
  }

  #showLinkArrows() {
    const arrows = this.panorama.links.map((link) => {
      const ariaLabel = `Go towards ${Math.round(link.heading_deg)} degrees`;
      const onclick = () => enqueueJob(() => this.openPanorama(link.id));
      return createElement("button", { ariaLabel, onclick }, "↑");
    });
    getElement("link-arrows").replaceChildren(...arrows);
  }
}

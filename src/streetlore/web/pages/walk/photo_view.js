// The whole stored photo, with zoom, outlines and the draft box. A box has left, top, right and
// bottom in fractions of the photo; a right edge above 1 wraps round the seam.
import { createElement, getElement } from "../common/dom.js";
import { getBlob } from "../common/http.js";

const EDGE_NAMES = ["left", "top", "right", "bottom"];
const THUMBNAIL_SIZE_PX = 112;
const THUMBNAIL_CONTEXT_FACTOR = 1.6; // A thumbnail's side, relative to its box's longer side.
const MIN_SEAM_DRAG_FRACTION = 0.5; // A longer drag to the left selects across the seam.
const MAX_FOCUS_ZOOM = 5;
const MAX_FOCUS_FRACTION = 0.5; // Of the viewport, that a focused box may fill.

/** Return the outline elements of a box, with `className`: two if the box crosses the seam. */
function createOutlines({ left, top, right, bottom }, className) {
  return (right > 1 ? [0, -1] : [0]).map((shift) => {
    const outline = createElement("div", { className: `outline ${className}` });
    const insets = [top, 1 - right - shift, 1 - bottom, left + shift];
    outline.style.inset = insets.map((fraction) => `${100 * Math.max(fraction, 0)}%`).join(" ");
    return outline;
  });
}

/** Return the input of the draft box's `edgeName`, which holds a percentage. */
function getEdgeInput(edgeName) {
  return getElement(`box-${edgeName}`);
}

export class PhotoView {
  hasSeam = false;
  onEdit = () => {};
  #aspectRatio = 2;
  #viewport = getElement("photo-viewport");
  #frame = getElement("photo-frame");
  #image = getElement("photo");
  #zoomSlider = getElement("photo-zoom");

  constructor() {
    this.#frame.onpointerdown = (event) => this.#startDrag(event);
    this.#zoomSlider.oninput = () => this.#applyZoom();
    for (const edgeName of EDGE_NAMES) {
      getEdgeInput(edgeName).oninput = () => {
        this.#drawDraft();
        this.onEdit();
      };
    }
    addEventListener("resize", () => this.#applyZoom());
  }

  /** Whether any edge of the draft box is set. */
  get hasDraft() {
    return EDGE_NAMES.some((edgeName) => getEdgeInput(edgeName).value !== "");
  }

  /** Remove the photo. The frame keeps its size, so the scroll position survives a reload. */
  clearPhoto() {
    URL.revokeObjectURL(this.#image.src);
    this.#image.removeAttribute("src");
    getElement("outlines").replaceChildren();
  }

  /** Fetch and display the photo of `panoId`. */
  async loadPhoto(panoId) {
    this.clearPhoto();
    this.#image.src = URL.createObjectURL(await getBlob("/privacy/photo", { pano_id: panoId }));
    await this.#image.decode();
    this.#aspectRatio = this.#image.naturalWidth / this.#image.naturalHeight;
    this.#applyZoom();
  }

  /** Outline `blurredBoxes` and `uncertainBoxes` on the photo. */
  drawOutlines(blurredBoxes, uncertainBoxes) {
    getElement("outlines").replaceChildren(
      ...blurredBoxes.flatMap((box) => createOutlines(box, "blurred")),
      ...uncertainBoxes.flatMap((box) => createOutlines(box, "uncertain")),
    );
  }

  /** Return a square canvas that shows `box` and its surroundings. */
  createThumbnail(box) {
    const { naturalWidth: widthPx, naturalHeight: heightPx } = this.#image;
    const boxSizePx = Math.max((box.right - box.left) * widthPx, (box.bottom - box.top) * heightPx);
    const sidePx = THUMBNAIL_CONTEXT_FACTOR * boxSizePx;
    const leftPx = ((box.left + box.right) * widthPx - sidePx) / 2;
    const topPx = ((box.top + box.bottom) * heightPx - sidePx) / 2;
    const canvas = createElement("canvas", { width: THUMBNAIL_SIZE_PX, height: THUMBNAIL_SIZE_PX });
    const context = canvas.getContext("2d");
    for (const shiftPx of this.hasSeam ? [-widthPx, 0, widthPx] : [0]) {
      const sourceRectPx = [leftPx + shiftPx, topPx, sidePx, sidePx];
      context.drawImage(this.#image, ...sourceRectPx, 0, 0, canvas.width, canvas.height);
    }
    return canvas;
  }

  /** Return the draft's edges in fractions, as typed: across the seam, right is less than left. */
  getDraftEdges() {
    return EDGE_NAMES.map((edgeName) => getEdgeInput(edgeName).valueAsNumber / 100);
  }

  /** Set the draft to `box`, or clear it if `box` is null or undefined. */
  setDraft(box) {
    for (const edgeName of EDGE_NAMES) {
      const fraction = box?.[edgeName] > 1 ? box[edgeName] - 1 : box?.[edgeName];
      getEdgeInput(edgeName).value = box ? (100 * fraction).toFixed(2) : "";
    }
    this.#drawDraft();
  }

  /** Zoom in on `box`. */
  focusBox(box) {
    const sizeFraction = Math.max(box.right - box.left, box.bottom - box.top);
    const centre = [((box.left + box.right) / 2) % 1, (box.top + box.bottom) / 2];
    this.setZoom(Math.min(MAX_FOCUS_ZOOM, MAX_FOCUS_FRACTION / sizeFraction), centre);
  }

  /** Set the magnification `zoom` around `centre`, [x, y] in fractions; by default, the current. */
  setZoom(zoom, centre) {
    this.#zoomSlider.value = zoom;
    this.#applyZoom(centre);
  }

  #getCentre() {
    const viewport = this.#viewport;
    return [
      (viewport.scrollLeft + viewport.clientWidth / 2) / viewport.scrollWidth,
      (viewport.scrollTop + viewport.clientHeight / 2) / viewport.scrollHeight,
    ];
  }

  #applyZoom([x, y] = this.#getCentre()) {
    const area = getElement("view-area");
    const fittedWidthPx = Math.min(area.clientWidth, area.clientHeight * this.#aspectRatio);
    const widthPx = Math.floor(fittedWidthPx * this.#zoomSlider.value);
    const heightPx = Math.floor(widthPx / this.#aspectRatio);
    Object.assign(this.#frame.style, { width: `${widthPx}px`, height: `${heightPx}px` });
    const { clientWidth, clientHeight, scrollWidth, scrollHeight } = this.#viewport;
    this.#viewport.scrollTo(x * scrollWidth - clientWidth / 2, y * scrollHeight - clientHeight / 2);
  }

  #drawDraft() {
    const [left, top, typedRight, bottom] = this.getDraftEdges();
    const right = this.hasSeam && typedRight < left ? typedRight + 1 : typedRight;
    const isValid = left < right && top < bottom;
    const outlines = isValid ? createOutlines({ left, top, right, bottom }, "draft") : [];
    getElement("draft-outlines").replaceChildren(...outlines);
  }

  #convertToFractions({ clientX, clientY }) {
    const { x, y, width, height } = this.#frame.getBoundingClientRect();
    const fractions = [(clientX - x) / width, (clientY - y) / height];
    return fractions.map((fraction) => Math.min(Math.max(fraction, 0), 1));
  }

  #startDrag(downEvent) {
    const [startX, startY] = this.#convertToFractions(downEvent);
    this.#frame.setPointerCapture(downEvent.pointerId);
    this.#frame.onlostpointercapture = () => (this.#frame.onpointermove = null);
    this.#frame.onpointermove = (moveEvent) => {
      const [x, y] = this.#convertToFractions(moveEvent);
      const crossesSeam = this.hasSeam && startX - x > MIN_SEAM_DRAG_FRACTION;
      const [left, right] = crossesSeam ? [startX, x] : [Math.min(startX, x), Math.max(startX, x)];
      this.setDraft({ left, right, top: Math.min(startY, y), bottom: Math.max(startY, y) });
      this.onEdit();
    };
  }
}

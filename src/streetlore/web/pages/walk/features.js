// GeoJSON features for the map's overlay. Their properties hold the style that its layers read.
import { offsetLonLat } from "./geometry.js";

export const GREEN = "#1b9e4b";
export const ORANGE = "#f08a00";
export const RED = "#e8420f";
export const MARKER_RADIUS_PX = 6;

const CIRCLE_SEGMENT_COUNT = 48;
const GOAL_OUTLINE_WIDTH_PX = 2;
const REFERENCE_PATH_WIDTH_PX = 8; // Wide enough to show on both sides of a line drawn over it.

/** Return a collection of `features`. */
export function createFeatureCollection(features) {
  return { type: "FeatureCollection", features };
}

/** Return a feature whose geometry has `type` and `coordinates`, with `properties`. */
export function createFeature(type, coordinates, properties = {}) {
  return { type: "Feature", geometry: { type, coordinates }, properties };
}

/** Return a line through the positions `lonLats`, in `colour` and `widthPx` wide. */
export function createLine(lonLats, colour, widthPx = 4) {
  return createFeature("LineString", lonLats, { colour, widthPx });
}

/** Return a disc at `lonLat`, with `colour`, `radiusPx` and any other `properties`. */
export function createPoint(lonLat, colour, radiusPx, properties) {
  return createFeature("Point", lonLat, { colour, radiusPx, ...properties });
}

/** Return the line of the gold route through `lonLats`. */
export function createReferencePath(lonLats) {
  return createLine(lonLats, GREEN, REFERENCE_PATH_WIDTH_PX);
}

/** Return the closed ring of positions that are `radiusM` from `centreLonLat`. */
export function computeCircleLonLats(centreLonLat, radiusM) {
  return Array.from({ length: CIRCLE_SEGMENT_COUNT + 1 }, (_, index) => {
    const angleRad = (2 * Math.PI * index) / CIRCLE_SEGMENT_COUNT;
    return offsetLonLat(centreLonLat, radiusM * Math.sin(angleRad), radiusM * Math.cos(angleRad));
  });
}

/** Return the marker at `goalLonLat` and its circle of `radiusM`; [] if there is no goal. */
export function createGoalFeatures(goalLonLat, radiusM) {
  if (!goalLonLat) return [];
  return [
    createLine(computeCircleLonLats(goalLonLat, radiusM), GREEN, GOAL_OUTLINE_WIDTH_PX),
    createPoint(goalLonLat, GREEN, MARKER_RADIUS_PX),
  ];
}

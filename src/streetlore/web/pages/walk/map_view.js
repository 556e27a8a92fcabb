// The map: the street graph, the view cone, and the active tab's overlay.
import { createElement } from "../common/dom.js";
import { getJson } from "../common/http.js";
import * as maplibre from "../vendor/maplibre-gl.mjs";
import { RED, createFeature, createFeatureCollection } from "./features.js";

const INITIAL_ZOOM = 17;
const MIN_NODE_ZOOM = 16.5; // Below this, the nodes would hide the streets.
const CHUNK_SIZE = 200; // Geometries per feature, so that a tile holds only the chunks near it.
const RECENTRE_MARGIN_PX = 25;
const FIT_PADDING_PX = 45;

/** Return the MapLibre style, with raster tiles from `basemapUrl` under the graph if it is set. */
function buildStyle(basemapUrl) {
  const emptySource = { type: "geojson", data: createFeatureCollection([]) };
  const sources = { links: emptySource, nodes: emptySource, overlay: emptySource };
  const layers = [
    { id: "background", type: "background", paint: { "background-color": "#ebe9e3" } },
    {
      id: "links",
      type: "line",
      source: "links",
      paint: { "line-color": "#8a909b", "line-width": 2 },
    },
    {
      id: "nodes",
      type: "circle",
      source: "nodes",
      minzoom: MIN_NODE_ZOOM,
      paint: { "circle-radius": 3, "circle-color": "#5c6370" },
    },
    {
      id: "overlay-lines",
      type: "line",
      source: "overlay",
      filter: ["==", ["geometry-type"], "LineString"],
      paint: { "line-color": ["get", "colour"], "line-width": ["get", "widthPx"] },
    },
    {
      id: "overlay-points",
      type: "circle",
      source: "overlay",
      filter: ["==", ["geometry-type"], "Point"],
      paint: { "circle-color": ["get", "colour"], "circle-radius": ["get", "radiusPx"] },
    },
  ];
  if (basemapUrl) {
    sources.basemap = { type: "raster", tiles: [basemapUrl], tileSize: 256, maxzoom: 19 };
    layers.splice(1, 0, { id: "basemap", type: "raster", source: "basemap" });
  }
  return { version: 8, sources, layers };
}

/** Return a collection of `geometryType` features, each with up to CHUNK_SIZE of `parts`. */
function createChunkedCollection(geometryType, parts) {
  const features = Array.from({ length: Math.ceil(parts.length / CHUNK_SIZE) }, (_, index) =>
    createFeature(geometryType, parts.slice(CHUNK_SIZE * index, CHUNK_SIZE * (index + 1))),
  );
  return createFeatureCollection(features);
}

export class MapView {
  #styleLoaded;

  /** Create a map in the element `container`, around `centreLonLat`, over `basemapUrl` if set. */
  constructor(container, centreLonLat, basemapUrl) {
    this.map = new maplibre.Map({
      container,
      style: buildStyle(basemapUrl),
      center: centreLonLat,
      zoom: INITIAL_ZOOM,
      dragRotate: false,
      attributionControl: false,
      fadeDuration: 0,
    });
    this.map.addControl(new maplibre.NavigationControl({ showCompass: false }));
    this.map.addControl(new maplibre.ScaleControl());
    const coneElement = createElement("div", { className: "view-cone" });
    this.viewCone = new maplibre.Marker({ element: coneElement });
    this.viewCone.setLngLat(centreLonLat).addTo(this.map);
    this.draggableMarker = new maplibre.Marker({ draggable: true, color: RED });
    this.#styleLoaded = new Promise((resolve) => this.map.once("style.load", resolve));
  }

  /** Draw the street graph that `graphPromise` resolves to; by default, fetch it. */
  async loadGraph(graphPromise = getJson("/graph")) {
    const [graph] = await Promise.all([graphPromise, this.#styleLoaded]);
    const segments = graph.edges.map((edge) => edge.map((node) => graph.lon_lats[node]));
    this.map.getSource("links").setData(createChunkedCollection("MultiLineString", segments));
    this.map.getSource("nodes").setData(createChunkedCollection("MultiPoint", graph.lon_lats));
  }

  /** Replace the overlay with `features`. */
  async drawOverlay(features) {
    await this.#styleLoaded;
    this.map.getSource("overlay").setData(createFeatureCollection(features));
  }

  /** Return the overlay's point feature under the pixel `pointPx`, if there is one. */
  findOverlayPoint(pointPx) {
    return this.map.queryRenderedFeatures(pointPx, { layers: ["overlay-points"] })[0];
  }

  /** Move the view cone to `lonLat`, and recentre the map if that is near its edge or beyond. */
  moveViewCone(lonLat) {
    this.viewCone.setLngLat(lonLat).addTo(this.map);
    const { x, y } = this.map.project(lonLat);
    const { clientWidth, clientHeight } = this.map.getContainer();
    const marginPx = Math.min(x, y, clientWidth - x, clientHeight - y);
    if (marginPx < RECENTRE_MARGIN_PX) this.map.jumpTo({ center: lonLat });
  }

  /** Point the view cone at `headingDeg`, with an opening angle of `fovDeg`. */
  rotateViewCone(headingDeg, fovDeg) {
    this.viewCone.setRotation(headingDeg).getElement().style.setProperty("--fov", `${fovDeg}deg`);
  }

  /** Pan and zoom, up to `maxZoom`, so that all of `lonLats` are visible. */
  fitPositions(lonLats, maxZoom = 18) {
    const bounds = new maplibre.LngLatBounds();
    for (const lonLat of lonLats) bounds.extend(lonLat);
    this.map.fitBounds(bounds, { padding: FIT_PADDING_PX, maxZoom, animate: false });
  }
}

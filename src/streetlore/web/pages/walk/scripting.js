// `window.streetlore`, the interface for users' scripts. Its names are a contract, so they are
// listed here and do not depend on the page's classes.
import { enqueueJob } from "../common/jobs.js";

/** Return the scripting interface to `panoramaView` and `mapView`. */
export function createScriptingInterface(panoramaView, mapView) {
  return {
    street: {
      get place() {
        return panoramaView.panorama;
      },
      get heading() {
        return panoramaView.headingDeg;
      },
      canvas: panoramaView.canvas,
      viewer: panoramaView.viewer,
      go: panoramaView.openPanorama.bind(panoramaView),
      look: panoramaView.setView.bind(panoramaView),
      exit: panoramaView.findNeighbourId.bind(panoramaView),
    },
    chart: { map: mapView.map },
    idle: () => enqueueJob(() => {}),
  };
}

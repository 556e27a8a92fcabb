// The Locate tab: a description's heat map on the current panorama.
import { getElement, showMetrics, showStatus } from "../../common/dom.js";
import { postJson } from "../../common/http.js";
import { bindForm } from "../../common/jobs.js";

/** Return the Locate tab, which shows its heat maps in `panoramaView`. */
export function createLocateTab({ panoramaView }) {
  async function locateDescription() {
    showStatus("Looking…");
    const request = { pano_id: panoramaView.panorama.id, sentence: getElement("sentence").value };
    const { bearing_deg, elevation_deg, confidence, heatmap_url } = await postJson(
      "/locate",
      request,
    );
    panoramaView.replaceImage(await createImageBitmap(await (await fetch(heatmap_url)).blob()));
    panoramaView.setView(bearing_deg, elevation_deg);
    showMetrics("locate-result", { bearing_deg, elevation_deg, confidence });
    showStatus("");
  }

  bindForm("locate-form", locateDescription);
  return {
    onEnter: () => getElement("sentence").focus(),
    onPanoramaChange: () => getElement("locate-result").replaceChildren(),
  };
}

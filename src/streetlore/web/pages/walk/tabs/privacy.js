// The Privacy tab: stepping through the photos, blurring boxes, checking and taking down.
import { createElement, getElement, showStatus } from "../../common/dom.js";
import { getJson, postJson } from "../../common/http.js";
import { enqueueJob } from "../../common/jobs.js";
import { PhotoView } from "../photo_view.js";

const EXPORT_MESSAGE_BY_BLUR_SOURCE = {
  source: "Its source blurred it, so it may be exported.",
  detector: "The detector searched it, so it may be exported.",
  review: "A review passed it, so it may be exported.",
};

/** Return the review status of `panoId`. */
function fetchStatus(panoId) {
  return getJson("/privacy", { pano_id: panoId });
}

/** Return the review `status` as sentences. */
function formatStatus(status) {
  const boxCount = status.blurred_boxes.length;
  const boxText = `${boxCount || "No"} ${boxCount === 1 ? "box is" : "boxes are"} blurred here.`;
  const exportText =
    EXPORT_MESSAGE_BY_BLUR_SOURCE[status.blur_source] ?? "It cannot be exported yet.";
  const checkText = status.is_checked ? "checked" : "not checked";
  return [
    `${status.pano_number} of ${status.pano_count}: ${checkText}.`,
    ...(status.image_digest ? [boxText, exportText] : []),
    `${status.checked_count} checked in all.`,
  ].join(" ");
}

/** Return the Privacy tab for the panorama in `panoramaView`; `synchronizer` applies its edits. */
export function createPrivacyTab({ panoramaView, synchronizer }) {
  const photoView = new PhotoView();
  let panoId, status, lastCheckedPanoId, photoMessage;
  let uncertainBoxIndex = -1;
  let isLoaded = false;
  let pendingJobCount = 0;

  /** Return whether the photo is displayed, and no job is about to replace it. */
  function isPhotoReady() {
    return isLoaded && !pendingJobCount;
  }

  /** Show `message` in the status line until another photo is displayed. */
  function showPhotoMessage(message) {
    photoMessage = message;
    showStatus(message);
  }

  function clearDraft() {
    photoView.setDraft(null);
    uncertainBoxIndex = -1;
  }

  function discardPhoto() {
    isLoaded = false;
    photoView.clearPhoto();
    getElement("uncertain-boxes").replaceChildren();
  }

  async function showPhoto() {
    const previousDigest = status?.image_digest;
    if (panoramaView.panorama?.id !== panoId) {
      panoId = panoramaView.panorama?.id;
      isLoaded = false;
      photoView.clearPhoto();
      clearDraft();
      photoView.setZoom(1); // A reviewer must see the whole photo before checking it.
      if (getElement("status").textContent === photoMessage) showStatus("");
    }
    status = panoId === undefined ? null : await fetchStatus(panoId);
    getElement("review-status").textContent = status
      ? formatStatus(status)
      : "There is nothing left to review.";
    getElement("photo-viewport").hidden = getElement("blur-form").hidden = !status?.image_digest;
    getElement("review-actions").hidden = !status;
    photoView.hasSeam = Boolean(status?.has_seam);
    if (status?.image_digest && !(isLoaded && status.image_digest === previousDigest)) {
      discardPhoto();
      await photoView.loadPhoto(panoId);
    }
    isLoaded = Boolean(status);
    photoView.drawOutlines(status?.blurred_boxes ?? [], status?.uncertain_boxes ?? []);
    showUncertainBoxes();
  }

  function showUncertainBoxes() {
    const buttons = (status?.uncertain_boxes ?? []).map((box, boxIndex) => {
      const title = `A possible ${box.kind}`;
      const onclick = () => selectUncertainBox(boxIndex);
      return createElement("button", { title, onclick }, photoView.createThumbnail(box));
    });
    getElement("uncertain-boxes").replaceChildren(...buttons);
    getElement("uncertain-panel").hidden = !(buttons.length || status?.next_uncertain_id);
    getElement("uncertain-count").textContent = buttons.length
      ? `${buttons.length} doubtful, left sharp.`
      : "None is doubtful here, but another photo has some.";
  }

  /** Make the uncertain box at `boxIndex` the draft; past the last one, show the whole photo. */
  function selectUncertainBox(boxIndex) {
    const box = status.uncertain_boxes[boxIndex];
    photoView.setDraft(box);
    uncertainBoxIndex = box ? boxIndex : -1;
    if (box) {
      photoView.focusBox(box);
      showPhotoMessage(`A possible ${box.kind}: B blurs it, D leaves it.`);
    } else {
      photoView.setZoom(1);
      showPhotoMessage("That was the last doubtful box here.");
    }
  }

  /** Enqueue `job` and then a refresh of the photo, which is not ready until both have run. */
  function enqueueReviewJob(job) {
    pendingJobCount += 1;
    enqueueJob(async () => {
      try {
        showStatus("");
        await job();
        await showPhoto();
      } finally {
        pendingJobCount -= 1;
      }
    });
  }

  /** Enqueue a move to the panorama whose id the review status has under `statusKey`. */
  function enqueueMove(statusKey) {
    enqueueReviewJob(async () => {
      const startPanoId = panoId;
      await synchronizer.updatePage();
      if (panoramaView.panorama?.id !== startPanoId) return; // A takedown has moved the page on.
      // The status is fetched again, because another tab or a command may have removed neighbours.
      await panoramaView.openPanorama((await fetchStatus(panoId))[statusKey] ?? panoId);
    });
  }

  function checkPhoto() {
    if (!isPhotoReady()) return showPhotoMessage("Not checked: wait for the photo to appear.");
    if (photoView.hasDraft) {
      return showPhotoMessage("Not checked: blur the box with B, or clear it with C.");
    }
    const request = { pano_id: panoId, image_digest: status.image_digest };
    enqueueReviewJob(async () => {
      await postJson("/privacy/check", request);
      lastCheckedPanoId = request.pano_id;
      const { next_unchecked_id } = await fetchStatus(request.pano_id);
      if (next_unchecked_id) await panoramaView.openPanorama(next_unchecked_id);
      else showPhotoMessage("Every panorama is checked.");
    });
  }

  function undoCheck() {
    enqueueReviewJob(async () => {
      const checkedPanoId = status?.is_checked ? panoId : lastCheckedPanoId;
      lastCheckedPanoId = undefined;
      if (checkedPanoId === undefined) return showPhotoMessage("This panorama is not checked.");
      await postJson("/privacy/uncheck", { pano_id: checkedPanoId });
      if (checkedPanoId !== panoId) await panoramaView.openPanorama(checkedPanoId);
    });
  }

  function blurDraft(event) {
    event.preventDefault();
    if (!isPhotoReady()) return showPhotoMessage("Not blurred: wait for the photo to appear.");
    const request = { pano_id: panoId, box: photoView.getDraftEdges() };
    enqueueReviewJob(async () => {
      showPhotoMessage("Blurring…");
      await postJson("/privacy/blur", request);
      // The blurred box leaves the list of uncertain boxes, so the next one takes its index.
      const previousIndex = Math.max(uncertainBoxIndex - 1, -1);
      if (`${photoView.getDraftEdges()}` === `${request.box}`) clearDraft();
      uncertainBoxIndex = previousIndex;
      document.activeElement.blur(); // A focused number field would consume the next key.
      await showPhoto();
      await synchronizer.updatePage();
      showPhotoMessage("Blurred.");
    });
  }

  function confirmTakedown() {
    const request = { pano_id: panoId, is_confirmed: true };
    const dialog = getElement("takedown-dialog");
    getElement("takedown-message").textContent =
      `Take down ${panoId}? Its picture is deleted, with any copy of it in this world, ` +
      "and cannot be imported again.";
    dialog.returnValue = "";
    dialog.showModal();
    dialog.onclose = () => {
      if (dialog.returnValue !== "remove") return;
      enqueueReviewJob(async () => {
        await postJson("/privacy/remove", request);
        await synchronizer.updatePage();
      });
    };
  }

  photoView.onEdit = () => showStatus("");
  getElement("blur-form").onsubmit = blurDraft;
  getElement("clear-box").onclick = () => {
    if (uncertainBoxIndex >= 0) photoView.setZoom(1);
    clearDraft();
    showStatus("");
  };
  getElement("previous-photo").onclick = () => enqueueMove("previous_id");
  getElement("next-photo").onclick = () => enqueueMove("next_id");
  getElement("next-uncertain").onclick = () => {
    if (!isPhotoReady()) return;
    if (status.uncertain_boxes.length) selectUncertainBox(uncertainBoxIndex + 1);
    else enqueueMove("next_uncertain_id");
  };
  getElement("check-photo").onclick = checkPhoto;
  getElement("uncheck-photo").onclick = undoCheck;
  getElement("remove-photo").onclick = confirmTakedown;

  return {
    onEnter: showPhoto,
    onPanoramaChange: showPhoto,
    onWorldChange: showPhoto,
    onImageOutdated: discardPhoto,
    onLeave() {
      discardPhoto();
      getElement("photo-viewport").hidden = true;
    },
  };
}

// A serial job queue, so that each of several quick key presses acts on the previous one's result.
import { getElement, showStatus } from "./dom.js";

let lastJob = Promise.resolve();

/**
 * Run the function `job` after all earlier jobs. An error that it throws goes to the status line.
 * @returns {Promise} Resolves when `job` has finished; it never rejects.
 */
export function enqueueJob(job) {
  lastJob = lastJob.then(job).catch((error) => showStatus(error.message, true));
  return lastJob;
}

/** Make a click on each button enqueue its job. `jobsById` maps element ids to functions. */
export function bindButtons(jobsById) {
  for (const [id, job] of Object.entries(jobsById)) getElement(id).onclick = () => enqueueJob(job);
}

/** Make the form `formId` enqueue `job` instead of submitting itself. */
export function bindForm(formId, job) {
  getElement(formId).onsubmit = (event) => {
    event.preventDefault();
    enqueueJob(job);
  };
}

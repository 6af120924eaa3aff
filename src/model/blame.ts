/** Which failed steps of a run may be blamed for it. The Hub's trace and an incident's causes share these rules. */

interface Failure {
  type: string | null;
  message: string | null;
}

export interface FailedRequest {
  status: number | null;
  url: string | null;
  /** What its caller reported with it. */
  error: Failure | null;
}

/** Statuses that an existence check often gets in a healthy run. */
const EXPECTED_REFUSALS = new Map([
  [404, 'not found'],
  [409, 'conflict'],
  [412, 'precondition'],
]);

/** Whether the answer is a usual one, and the caller did not call it an error. */
export function isExpectedRefusal({ status, error }: Omit<FailedRequest, 'url'>): boolean {
  return EXPECTED_REFUSALS.has(status ?? 0) && error === null;
}

/** Whether a run's error points at this request. */
export function isNamedBy(error: Failure | null, { status, url, error: own }: FailedRequest): boolean {
  const text = [error?.type, error?.message].join(' ').toLowerCase();
  const signs = [url, own?.message, EXPECTED_REFUSALS.get(status ?? 0)];
  return (
    (status !== null && new RegExp(`\\b${status}\\b`).test(text)) ||
    signs.some((sign) => sign && text.includes(sign.toLowerCase()))
  );
}

/** An expected refusal, in a run that gives another reason for failing. */
export function isHarmless(request: FailedRequest, error: Failure | null): boolean {
  return isExpectedRefusal(request) && error !== null && !isNamedBy(error, request);
}

/** Batches often share one URL, so the success of a first attempt makes good no earlier failure. */
export function mayBeRetry(attempt: number | null): boolean {
  return attempt === null || attempt > 1;
}

/** The `stage.<name>` events that Pipewatch knows, in their usual order, with what each says of the run. */
export const KNOWN_STAGES = {
  refresh_started: 'ok',
  audience_built: 'ok',
  computed_for_destination: 'ok',
  upload_triggered: 'ok',
  data_enriched: 'ok',
  sending_started: 'ok',
  uploading: 'ok',
  delivered: 'ok',
  computation_failed: 'failed',
  destination_computation_failed: 'failed',
  delivery_retrying: 'retrying',
  delivery_failed: 'failed',
  delivery_confirmation_failed: 'failed',
} as const;

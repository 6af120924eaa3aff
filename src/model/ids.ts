import { hash } from 'node:crypto';

/** 32 hex digits that depend only on the parts, so that work done twice names its result the same. */
export function deriveId(...parts: (string | number | null)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}

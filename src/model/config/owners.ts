/** Who owns a resource, and where they are told. */
import { z } from 'zod';
import { distinct } from '../collections.js';
import { addTo } from '../collections.js';
import { EVENT_LIMITS } from '../event-rules.js';
import type { Labels } from '../scope.js';
import { channelIds, checkedText, name } from './fields.js';

const NO_COMMA = 'may hold no comma, which divides the owners in a label; list each name by itself';

export const ownerSchema = z.strictObject({
  id: name
    .refine((text) => !text.includes(','), NO_COMMA)
    .describe('Matches the label `owner`, in any case. A label lists several owners with commas.'),
  aliases: z
    .array(checkedText(EVENT_LIMITS.label, (text) => (text.includes(',') ? NO_COMMA : undefined)))
    .max(100)
    .optional()
    .describe('Other names that the label may give, such as an email address.'),
  channels: channelIds.min(1).describe('Where a rule with notify_owners tells this owner.'),
});

export type OwnerSpec = z.output<typeof ownerSchema>;
export type WrittenOwner = z.input<typeof ownerSchema>;

/** The names in the label `owner`, whether or not the configuration knows them. */
export function ownerNames({ owner = '' }: Labels): string[] {
  if (owner === '') return [];
  return [...new Set(owner.split(',').map((one) => one.trim()))].filter(Boolean);
}

/** The owners of one workspace. A name that several of them share means them all. */
export class Owners {
  private readonly byName = new Map<string, OwnerSpec[]>();

  constructor(readonly all: readonly OwnerSpec[]) {
    for (const owner of all)
      for (const one of [owner.id, ...(owner.aliases ?? [])]) addTo(this.byName, one.toLowerCase(), owner);
  }

  /** The known owners of a resource with these labels. */
  of(labels: Labels): OwnerSpec[] {
    return [...new Set(ownerNames(labels).flatMap((one) => this.byName.get(one.toLowerCase()) ?? []))];
  }

  /** Every owner in the label: by its id if it is known, so that its aliases count as one. */
  namesOf(labels: Labels): string[] {
    const idsOf = (one: string) => this.byName.get(one.toLowerCase())?.map(({ id }) => id) ?? one;
    return distinct(ownerNames(labels).flatMap(idsOf));
  }

  /** Their channels, each once. Empty if no owner is known. */
  channelsOf(labels: Labels): string[] {
    return [...new Set(this.of(labels).flatMap(({ channels }) => channels))];
  }
}

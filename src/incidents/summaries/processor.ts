/** The aggregator's keys are resources, but for one per channel that has a summary. */
import type { Processor, Step } from '../../stream/topology.js';
import { MonitoredResource } from '../monitors/index.js';
import { prefetch } from '../prefetch.js';
import { processor as resources, type Aggregator } from '../processor.js';
import type { Aggregator as Shape } from '../resource.js';
import { isSummaryKey } from './key.js';
import { ChannelSummary } from './summary.js';

export interface Keys extends Shape {
  memo: Aggregator['memo'] | ChannelSummary;
}

function summaryOf(step: Step<Keys>): ChannelSummary | undefined {
  if (step.memo === undefined && isSummaryKey(step.key)) step.memo = new ChannelSummary(step);
  if (!(step.memo instanceof ChannelSummary)) return undefined;
  step.memo.step = step;
  return step.memo;
}

export const processor: Processor<Keys> = {
  onInput(step, input) {
    const summary = 'kind' in input ? summaryOf(step) : undefined;
    if (!summary || !('kind' in input)) resources.onInput(step as Step<Aggregator>, input);
    else if (input.kind === 'summary_item') summary.onItem(input.body);
    else if (input.kind === 'announced') summary.onAnswer();
  },

  prefetch: (memos) => prefetch(memos.filter((memo) => memo instanceof MonitoredResource)),

  dueAt: (_head, memo) => memo?.dueAt,

  onDue(step) {
    const summary = summaryOf(step);
    if (summary) summary.onDue();
    else resources.onDue?.(step as Step<Aggregator>);
  },

  onConfigure(step) {
    const summary = summaryOf(step);
    if (summary) summary.onConfigure();
    else resources.onConfigure?.(step as Step<Aggregator>);
  },

  onRestore(step) {
    if (!summaryOf(step)) resources.onRestore?.(step as Step<Aggregator>);
  },
};

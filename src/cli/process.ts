/** What a process sets up for itself: its log, its signals and its heap. */
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import { BadInput } from '../model/errors.js';
import { printableJson } from './output.js';

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];

/** JSON lines on standard error, so that standard output holds only what a command prints. */
export function createLogger(env: NodeJS.ProcessEnv, defaultLevel = 'info'): Logger {
  const level = env.PIPEWATCH_LOG_LEVEL?.toLowerCase() || defaultLevel;
  if (!LEVELS.includes(level))
    throw new BadInput('usage', `PIPEWATCH_LOG_LEVEL must be one of ${LEVELS.join(', ')}.`);
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters,
      hooks: { streamWrite: printableJson },
    },
    destination({ dest: 2, sync: true }),
  );
}

/** Under `npm start` one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

/** Aborts at the first SIGINT, SIGTERM or SIGHUP. A later one ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const onSignal = () => {
    firstAt ??= Date.now();
    if (Date.now() - firstAt > ECHO_MS) process.exit(1);
    controller.abort();
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, onSignal);
  return controller.signal;
}

const LEAST_PERCENT = 30;
const MOST_PERCENT = 300;
const MIB = 1024 * 1024;

/**
 * On a machine with memory to spare, V8 lets the heap grow to four times what is live before it collects.
 * A consumer's state stays live, so that would quadruple its memory. This limits the growth to a
 * percentage, with a fixed minimum so that a small heap is not collected all the time.
 */
export function keepHeapSmall(): void {
  const adjust = () => {
    const old = getHeapSpaceStatistics().find((space) => space.space_name === 'old_space');
    const used = old?.space_used_size ?? Infinity;
    // Fetched bytes count against the headroom too, and a larger heap costs more to collect.
    const headroom = Math.min(Math.max(0.8 * used, 64 * MIB), 96 * MIB);
    const percent = Math.round((100 * headroom) / used);
    setFlagsFromString(`--heap-growing-percent=${Math.min(Math.max(percent, LEAST_PERCENT), MOST_PERCENT)}`);
  };
  adjust();
  setInterval(adjust, 1000).unref();
}

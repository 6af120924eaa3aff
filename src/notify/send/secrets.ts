import type { SecretReader } from '../../model/channels/channel-type.js';
import { PipewatchError } from '../../model/errors.js';
import { hideSecrets } from '../../model/redact.js';
import { resolveSecret, type SecretSources } from '../../model/secrets.js';
import { decodePercent } from '../../model/text.js';

/** Shorter pieces, such as "https", are no secret, and blanking them would garble a reply. */
const PIECE = /[\w+=%-]{6,}/g;

/** The secrets of one try. It remembers what it gave out, because replies and errors quote requests. */
export class Secrets implements SecretReader {
  private readonly known = new Set<string>();

  constructor(private readonly sources: SecretSources) {}

  resolve(text: string): string {
    return this.remember(resolveSecret(text, this.sources));
  }

  webUrl(text: string): URL {
    return this.url('url', this.resolve(text), ['https:', 'http:']);
  }

  /** Checks a value that `apply` could not see. */
  url(field: string, value: string, protocols: readonly string[]): URL {
    const url = URL.canParse(this.remember(value)) ? new URL(value) : undefined;
    if (!url?.hostname || !protocols.includes(url.protocol)) {
      const starts = protocols.map((protocol) => `${protocol}//`).join(' or ');
      throw new PipewatchError('secret_unavailable', `${field} must be a URL that starts with ${starts}`);
    }
    if (url.pathname.length > 1) this.remember(url.pathname);
    for (const parameter of url.searchParams.values()) this.remember(parameter);
    return url;
  }

  /** The user and password of a URL. */
  login(url: URL): { user: string; pass: string } | undefined {
    if (url.username === '') return undefined;
    const [user, pass] = [decodePercent(url.username), this.remember(decodePercent(url.password))];
    // As HTTP's Basic and SMTP's PLAIN and LOGIN spell them.
    for (const form of [`${user}:${pass}`, `\0${user}\0${pass}`, pass])
      this.remember(Buffer.from(form).toString('base64'));
    return { user, pass };
  }

  scrub(text: string): string {
    return hideSecrets(text, this.known);
  }

  private remember(value: string): string {
    for (const piece of [value, ...(value.match(PIECE) ?? [])]) if (piece.length > 2) this.known.add(piece);
    return value;
  }
}

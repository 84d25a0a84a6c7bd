const numbers = new Intl.NumberFormat('en');

export const formatCount = (count: number) => numbers.format(count);

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${formatCount(count)} ${count === 1 ? noun : plural}`;

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
] as const;

export function relativeTime(time: number, now: number): string {
  const seconds = Math.abs(now - time) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  if (!unit) return 'just now';
  const amount = `${Math.floor(seconds / unit[1])} ${unit[0]}`;
  return time > now ? `in ${amount}` : `${amount} ago`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const firstLine = (text = '') => text.trim().split('\n', 1)[0] ?? '';

/** An author without the e-mail address. */
export const authorName = (author = '') => author.replace(/\s*<[^<>]*>$/, '') || author;

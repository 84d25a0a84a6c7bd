import { parseJson } from '../domain/json';
import { ApiError } from './error';

interface Frame {
  result?: unknown;
  error?: { http_code?: number; message?: string };
}

/** Reads server-sent events from chunks that may end anywhere. An error frame is thrown. */
export function eventReader(onResult: (result: unknown) => void): (chunk: string) => void {
  let unfinished = '';
  return (chunk) => {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines.filter((line) => line.startsWith('data:'))) {
      const { result, error } = parseJson(line.slice('data:'.length)) as Frame;
      if (error) throw new ApiError(error.http_code ?? 500, error.message ?? 'The stream failed.');
      onResult(result);
    }
  };
}

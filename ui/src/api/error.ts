export class ApiError extends Error {
  /** The HTTP status, or 0 if the server was not reached. */
  readonly status: number;
  /** The path of the field that the server refused, if it names one. */
  readonly field?: readonly string[];

  constructor(status: number, message: string, field?: readonly string[]) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

export const isUnreachable = (error: unknown) => hasStatus(error, 0, 502, 503, 504);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

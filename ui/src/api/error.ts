export class ApiError extends Error {
  /** The HTTP status, or 0 if the server was not reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

export const isUnreachable = (error: unknown) => hasStatus(error, 0, 502, 503, 504);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

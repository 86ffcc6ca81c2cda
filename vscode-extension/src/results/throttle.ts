const INTERVAL_MS = 120;

/** One call for each burst, since results can arrive far faster than anyone reads. */
export function throttle(action: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      action();
    }, INTERVAL_MS);
  };
}

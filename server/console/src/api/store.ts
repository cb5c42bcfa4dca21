/** A value outside any component, with those who want to hear of its changes. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T) {
    if (value === this.current) return;
    this.current = value;
    this.listeners.forEach((listener) => listener());
  }

  /** Returns what unsubscribes. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

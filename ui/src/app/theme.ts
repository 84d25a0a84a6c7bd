import { createStore } from '../domain/store';

const KEY = 'windlass.theme';

/** `light`, `dark`, or `system` to follow the device. */
export const theme = createStore(localStorage.getItem(KEY) ?? 'system');

document.documentElement.dataset.theme = theme.get();
theme.subscribe(() => {
  document.documentElement.dataset.theme = theme.get();
  localStorage.setItem(KEY, theme.get());
});

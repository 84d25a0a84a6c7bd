import { call } from '../../api/client';
import { idOf } from '../../domain/application';
import { createStore, useStore } from '../../domain/store';
import { MOST_NAMES } from './filters';

const KEY = 'windlass.favourites';

const read = () => localStorage.getItem(KEY)?.split(',').filter(Boolean) ?? [];

const favourites = createStore<readonly string[]>(read());
addEventListener('storage', ({ key }) => key === KEY && favourites.set(read()));

/** Each is `NAMESPACE/NAME`. They are kept in the browser. */
export const useFavourites = () => useStore(favourites);

export async function toggleFavourite(id: string) {
  let kept = read().filter((other) => other !== id);
  if (!favourites.get().includes(id)) {
    // Applications that have been deleted make room.
    if (kept.length >= MOST_NAMES) {
      const fields = 'items.metadata.name,items.metadata.namespace';
      kept = (await call('application.List', { names: kept, fields })).items?.map(idOf) ?? [];
    }
    if (kept.length >= MOST_NAMES) throw new Error(`You can have ${MOST_NAMES} favourites. Remove one first.`);
    kept.push(id);
  }
  localStorage.setItem(KEY, kept.join(','));
  favourites.set(kept);
}

import { Star } from 'lucide-react';
import type { Application } from '../../api/generated';
import { Button } from '../../components/Button';
import { toastError } from '../../components/Toasts';
import { idOf } from '../../domain/application';
import { toggleFavourite, useFavourites } from './favourites';

export function FavouriteButton({ application }: { application: Application }) {
  const id = idOf(application);
  return (
    <Button
      tone="quiet"
      className="favourite"
      icon={Star}
      label={`Favourite ${application.metadata.name}`}
      aria-pressed={useFavourites().includes(id)}
      onClick={() => void toggleFavourite(id).catch(toastError)}
    />
  );
}

import { useStore } from '../domain/store';
import { Button } from './Button';
import { Dialog } from './Dialog';
import { leaving } from './unsaved';

export function DiscardQuestion() {
  const asked = useStore(leaving);
  if (!asked) return null;
  const stay = () => leaving.set(undefined);
  const discard = () => {
    stay();
    asked.leave();
  };
  return (
    <Dialog title="Discard your changes?" onClose={stay}>
      <p className="dialog-body">What you have entered is not saved.</p>
      <div className="dialog-foot">
        <div className="row end">
          <Button data-autofocus onClick={stay}>
            Keep editing
          </Button>
          <Button tone="danger" onClick={discard}>
            Discard
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

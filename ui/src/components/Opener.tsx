import { useState, type ComponentProps, type ReactNode } from 'react';
import { Button } from './Button';

/** A button, and the dialog that it opens. */
export function Opener({
  dialog,
  ...button
}: ComponentProps<typeof Button> & { dialog: (close: () => void) => ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button aria-haspopup="dialog" {...button} onClick={() => setOpen(true)} />
      {isOpen && dialog(() => setOpen(false))}
    </>
  );
}

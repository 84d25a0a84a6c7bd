import { Component, type ReactNode } from 'react';
import { messageOf } from '../api/error';
import { Button } from '../components/Button';
import { Notice } from '../components/Notice';

/** Keeps a page's failure from blanking the window. An upgrade of the server, which renames the scripts, causes one. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error });

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <div className="page">
        <Notice tone="bad" role="alert" action={<Button onClick={() => location.reload()}>Reload</Button>}>
          <strong>This page cannot be shown. If Windlass was just upgraded, reloading fixes it.</strong>
          <p className="text">{messageOf(this.state.error)}</p>
        </Notice>
      </div>
    );
  }
}

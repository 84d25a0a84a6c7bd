import './styles/theme.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/surfaces.css';
import { hashKey, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { queryClient } from './api/queries';
import { App } from './app/App';
import { DiscardQuestion } from './components/DiscardQuestion';
import { Toasts } from './components/Toasts';
import { askBeforeNavigating, guardBrowserNavigation } from './components/unsaved';
import { withIntegersAsTexts } from './domain/json';

guardBrowserNavigation();
// A key may hold a part of a spec, and the library's own hash throws on a large integer.
queryClient.setQueryDefaults([], {
  queryKeyHashFn: (key) => hashKey(JSON.parse(withIntegersAsTexts(key)) as unknown[]),
});

const root = document.getElementById('root');
if (root) {
  createRoot(root).render(
    <QueryClientProvider client={queryClient}>
      <Router base={new URL(document.baseURI).pathname.replace(/\/$/, '')} aroundNav={askBeforeNavigating}>
        <App />
      </Router>
      <DiscardQuestion />
      <Toasts />
    </QueryClientProvider>,
  );
}

//! Feeds the ownership index, and carries out its effects.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use windlass_reconcile::ownership::{Deletion, Effect, Event, Exchange, Ruling};

use crate::{Controller, lookahead};

impl Controller {
    pub(crate) fn tell(self: &Arc<Self>, event: Event) {
        let effects = self.ownership.lock().apply(event, Instant::now());
        self.carry_out(effects);
    }

    pub(crate) fn may_delete(self: &Arc<Self>, deletion: &Deletion) -> Ruling {
        let is_local = |server: &str| self.store.shards.is_local(server);
        let (ruling, effects) = self.ownership.lock().may_delete(deletion, &is_local, Instant::now());
        self.carry_out(effects);
        ruling
    }

    /// What this controller's Lease is to ask and answer.
    pub(crate) fn exchange(self: &Arc<Self>) -> Exchange {
        let local = self.store.shards.all().into_iter().filter(|shard| shard.fence().is_some());
        let servers: BTreeSet<String> = local.map(|shard| shard.server.clone()).collect();
        let (exchange, effects) = self.ownership.lock().exchange(&servers, Instant::now());
        self.carry_out(effects);
        exchange
    }

    fn carry_out(self: &Arc<Self>, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Wake(key) => self.tasks.get(&key).iter().for_each(|task| task.wake()),
                Effect::Fetch(key, since) => self.tasks.get(&key).iter().for_each(|task| task.ask_to_fetch(since)),
                Effect::Generate(id, since) => self.store.generators.ask(id, since),
                Effect::Exchange => self.store.shards.changed.notify_one(),
                Effect::LookAhead(application, since) => {
                    let controller = self.clone();
                    tokio::spawn(async move {
                        let found = lookahead::look(&controller.context, application.clone(), since).await;
                        controller.tell(Event::LookedAhead { application, since, found });
                    });
                }
            }
        }
    }
}

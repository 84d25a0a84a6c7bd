//! After a push, the Applications whose folders it touched go first. All others that read the repository look as well,
//! from the same fetch, but thousands that will find nothing new must not hold up the one that deploys.

use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_core::push::Push;

use crate::Context;
use crate::applications::Slot;

const LONGEST: Duration = Duration::from_secs(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub fn serve(context: &Arc<Context>, push: Push) {
    let (context, since) = (context.clone(), Instant::now());
    tokio::spawn(async move {
        let is_touched = |slot: &Arc<Slot>| {
            let sources = |seen: crate::applications::Seen| {
                seen.application.spec.all_sources().iter().any(|source| push.touches(source))
            };
            slot.is_here() && slot.seen().is_some_and(sources)
        };
        let first: Vec<Arc<Slot>> = context.applications.slots().into_iter().filter(is_touched).collect();
        first.iter().for_each(|slot| slot.ask_to_fetch(since));
        let is_done = |slot: &Arc<Slot>| {
            slot.claim.lock().as_ref().is_some_and(|claim| claim.as_of >= since && !claim.is_syncing)
        };
        while !first.iter().all(is_done) && since.elapsed() < LONGEST {
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
        context.polls.announce(&push.repositories, since);
    });
}

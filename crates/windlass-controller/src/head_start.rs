//! After a push, the Applications whose directories it touched go first. All others that read the repository look as well,
//! from the same fetch, but thousands that will find nothing new must not hold up the one that deploys.

use std::sync::Arc;
use std::time::{Duration, Instant};

use windlass_core::push::Push;
use windlass_store::Stored;

use crate::Controller;
use crate::tasks::Task;

const LONGEST: Duration = Duration::from_secs(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub fn serve(controller: &Arc<Controller>, push: Push) {
    let (controller, since) = (controller.clone(), Instant::now());
    tokio::spawn(async move {
        let is_touched =
            |stored: Stored| stored.application.spec.all_sources().iter().any(|source| push.touches(source));
        let mut first = controller.tasks.all();
        first.retain(|task| task.is_here() && task.stored().is_some_and(is_touched));
        first.iter().for_each(|task| task.ask_to_fetch(since));
        let is_done = |task: &Arc<Task>| controller.ownership.lock().has_settled(&task.key, since);
        while !first.iter().all(is_done) && since.elapsed() < LONGEST {
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
        controller.store.polls.announce(&push.repositories, since);
    });
}

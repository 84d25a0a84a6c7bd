//! The renders that someone in this process still holds. After a commit, most Applications ask for what they have, and
//! get it without a read of the cache or a second copy.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Output;

/// By their names in the cache.
#[derive(Default)]
pub(crate) struct InUse(Mutex<HashMap<String, Weak<Output>>>);

impl InUse {
    pub(super) fn get(&self, name: &str) -> Option<Arc<Output>> {
        self.0.lock().get(name)?.upgrade()
    }

    pub(super) fn add(&self, name: String, output: Output) -> Arc<Output> {
        let (output, mut all) = (Arc::new(output), self.0.lock());
        if all.len() == all.capacity() {
            all.retain(|_, output| output.strong_count() > 0);
            // Room for as many again, so that the sweeps cost no more than the additions.
            let kept = all.len();
            all.reserve(kept);
        }
        all.insert(name, Arc::downgrade(&output));
        output
    }
}

/// Keeps the renders of some sources in use.
#[derive(Clone, Default)]
pub struct Outputs(pub(super) Vec<Arc<Output>>);

impl fmt::Debug for Outputs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Outputs").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_render_is_known_only_while_it_is_held() {
        let in_use = InUse::default();
        let held = in_use.add("held".into(), Output::default());
        (0..1000).for_each(|number| drop(in_use.add(number.to_string(), Output::default())));
        assert!(Arc::ptr_eq(&in_use.get("held").unwrap(), &held));
        assert!(in_use.get("999").is_none());
        assert!(in_use.0.lock().len() < 10);
    }
}

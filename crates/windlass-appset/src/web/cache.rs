//! Answers kept for conditional requests. None is used without the service's word that it still holds.

use std::collections::HashMap;

use url::Url;

use super::{Identity, Reply};

const MAX_BYTES: usize = 16 << 20;
/// What an entry costs besides its body.
const OVERHEAD_BYTES: usize = 2048;

#[derive(Default)]
pub struct Cache {
    replies: HashMap<(Identity, Url), Reply>,
    bytes: usize,
}

fn size(reply: &Reply) -> usize {
    reply.body.len() + OVERHEAD_BYTES
}

impl Cache {
    pub fn get(&self, identity: Identity, url: &Url) -> Option<Reply> {
        self.replies.get(&(identity, url.clone())).cloned()
    }

    pub fn insert(&mut self, identity: Identity, url: &Url, reply: &Reply) {
        let key = (identity, url.clone());
        self.bytes -= self.replies.remove(&key).as_ref().map_or(0, size);
        if reply.header("etag").is_none() || size(reply) > MAX_BYTES / 4 {
            return;
        }
        // Any victim will do: generators read in cycles, where dropping the oldest would drop each just before its use.
        while self.bytes + size(reply) > MAX_BYTES
            && let Some(victim) = self.replies.keys().next().cloned()
        {
            self.bytes -= self.replies.remove(&victim).as_ref().map_or(0, size);
        }
        self.bytes += size(reply);
        self.replies.insert(key, reply.clone());
    }
}

/// The cached answer, with the headers of the 304 that confirmed it. What it said of the rate limit is out of date.
pub fn revalidated(mut cached: Reply, confirmation: Reply) -> Reply {
    for name in ["x-ratelimit-remaining", "ratelimit-remaining"] {
        cached.headers.remove(name);
    }
    cached.headers.extend(confirmation.headers);
    cached
}

//! The large items of streams, from when they are written until their clients have read them.
//!
//! Streams that are sent the same item share one copy. What one user leaves unread is limited, and costs others nothing.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{Code, Error};

/// The connection's own buffers hold as much.
const SMALL_BYTES: usize = 16 << 10;
const MAX_BYTES_PER_USER: usize = 64 << 20;

#[derive(Default)]
pub struct Unread {
    hasher: RandomState,
    items: Mutex<HashMap<u64, Weak<Item>>>,
}

struct Item {
    user: String,
    bytes: Box<[u8]>,
}

struct Shared(Arc<Item>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl Unread {
    pub fn hold(&self, user: &str, bytes: Vec<u8>) -> Result<Bytes, Error> {
        if bytes.len() <= SMALL_BYTES {
            return Ok(bytes.into());
        }
        let (hash, mut items) = (self.hasher.hash_one(&bytes), self.items.lock());
        if let Some(same) = items.get(&hash).and_then(Weak::upgrade).filter(|item| *item.bytes == *bytes) {
            return Ok(Bytes::from_owner(Shared(same)));
        }
        items.retain(|_, item| item.strong_count() > 0);
        let own = items.values().filter_map(Weak::upgrade).filter(|item| item.user == user);
        if own.map(|item| item.bytes.len()).sum::<usize>() > MAX_BYTES_PER_USER {
            let limit = MAX_BYTES_PER_USER >> 20;
            return Err(Error::new(
                Code::ResourceExhausted,
                format!("your streams have over {limit} MiB unread; read or close them"),
            ));
        }
        let item = Arc::new(Item { user: user.to_owned(), bytes: bytes.into() });
        items.insert(hash, Arc::downgrade(&item));
        Ok(Bytes::from_owner(Shared(item)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_items_are_one_copy_and_a_user_who_reads_nothing_is_stopped_alone() {
        let (unread, item) = (Unread::default(), |fill| vec![fill; MAX_BYTES_PER_USER / 2 + 1]);
        let [first, same, second] = [1, 1, 2].map(|fill| unread.hold("ann", item(fill)).unwrap());
        assert_eq!(first.as_ptr(), same.as_ptr());
        assert_eq!(unread.hold("ann", item(3)).err().map(|error| error.code), Some(Code::ResourceExhausted));
        assert!(unread.hold("bob", item(3)).is_ok());
        drop(second);
        assert!(unread.hold("ann", item(3)).is_ok());
    }
}

//! The allocator. A controller works in bursts, and its memory at rest is what a cluster must reserve for it.

use tikv_jemalloc_ctl::{Access, AsName, Error, arenas, background_thread};

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// How long freed pages are kept for reuse.
const DECAY_MILLISECONDS: isize = 500;

/// By default freed pages go back after ten seconds, and only while the program keeps allocating.
pub fn return_freed_pages() -> Result<(), Error> {
    b"arenas.dirty_decay_ms\0".name().write(DECAY_MILLISECONDS)?;
    for arena in 0..arenas::narenas::read()? {
        // This fails for an arena that is not in use yet, which will take the default above.
        let _ = format!("arena.{arena}.dirty_decay_ms\0").as_bytes().name().write(DECAY_MILLISECONDS);
    }
    background_thread::write(true)
}

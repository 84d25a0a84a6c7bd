//! Revisions, fetches, renderers and the render cache.

//! Connections, discovery, schemas, the live cache and writes to clusters.

//! Clusters behind an agent.

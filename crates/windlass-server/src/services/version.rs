//! The version service.

use windlass_wire::messages::version::VersionMessage;

use crate::{Access, Caller, Empty, Error, Registry};

/// Tools compare this with the version of Argo CD that they need. Windlass's own follows as build metadata.
const VERSION: &str = concat!("v3.4.3+windlass.", env!("CARGO_PKG_VERSION"));

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::Open, "version.Version", version);
}

async fn version(_: Caller, _: Empty) -> Result<VersionMessage, Error> {
    Ok(VersionMessage { version: VERSION.into(), ..VersionMessage::default() })
}

//! Where agents open their tunnels. Their tokens are good for nothing else, and no user's token is good for this.

use http_body_util::{BodyExt, Empty};
use windlass_agent::UpgradeError;

use super::{Request, Response};
use crate::{Error, Server};

pub fn answer(server: &Server, request: Request) -> Result<Response, Error> {
    let hub = server.agents.get().ok_or_else(|| Error::unimplemented("this process takes no agents"))?;
    match hub.accept(request) {
        Ok(response) => Ok(response.map(|()| Empty::new().boxed_unsync())),
        Err(error @ UpgradeError::Unknown) => Err(Error::unauthenticated(error.to_string())),
        Err(error @ UpgradeError::NoUpgrade) => Err(Error::invalid(error)),
    }
}

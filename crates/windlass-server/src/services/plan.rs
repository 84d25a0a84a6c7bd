//! What a revision would change, in the Applications that the caller may see.

use tokio::sync::Semaphore;
use windlass_plan::{PlanError, Report, Request};

use crate::{Caller, Code, Error, Registry};

/// One plan may render every Application, so further ones wait.
static PLANS: Semaphore = Semaphore::const_new(2);

pub fn register(registry: &mut Registry) {
    registry.unary("plan.Get", get);
}

async fn get(caller: Caller, request: Request) -> Result<Report, Error> {
    let _turn = PLANS.acquire().await.map_err(Error::internal)?;
    let options = caller.server.applicationsets.get().cloned().unwrap_or_default();
    let permits = |resource: &str, action: &str, object: &str| caller.can(resource, action, object);
    windlass_plan::plan(caller.context(), options, &request, &permits).await.map_err(|error| match error {
        PlanError::Incomplete => Error::invalid(error),
        PlanError::NothingReads(_) => Error::not_found(error),
        PlanError::Sets(_) => Error::new(Code::Unavailable, error),
        PlanError::Unsettled | PlanError::TooMany => Error::precondition(error),
    })
}

//! The health check of gRPC, which load balancers make: <https://grpc.io/docs/guides/health-checking/>

use windlass_wire::messages::grpc_health_v1::{HealthCheckRequest, HealthCheckResponse};

use crate::{Access, Caller, Error, Registry};

const SERVING: i64 = 1;

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::Open, "health.Check", check);
}

async fn check(_: Caller, HealthCheckRequest { service }: HealthCheckRequest) -> Result<HealthCheckResponse, Error> {
    let is_known = |call: &windlass_wire::Call| call.grpc_path.split('/').nth(1) == Some(&service);
    if !service.is_empty() && !windlass_wire::calls().iter().any(is_known) {
        return Err(Error::not_found("there is no such service"));
    }
    Ok(HealthCheckResponse { status: SERVING })
}

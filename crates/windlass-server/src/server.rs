//! What all calls share, and the one path that each takes to its handler.

use std::sync::{Arc, OnceLock};

use futures::StreamExt;
use futures::stream::BoxStream;
use secrecy::SecretString;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tracing::Instrument;
use tracing::field::Empty;
use windlass_inspect::Context;
use windlass_wire::{Call, weight};

use crate::auth::passwords::Passwords;
use crate::auth::{Identity, Throttle};
use crate::config::Config;
use crate::registry::Reply;

use crate::transport::unread::Unread;
use crate::{Access, Caller, Code, Error, Registry, Site, services};

/// The most that the bodies of all requests being read may hold together.
const BODY_BUDGET_BYTES: usize = 256 << 20;
/// The most that large requests may take together once they are parsed. Further ones are told to come back.
const WEIGHT_BUDGET_BYTES: usize = 4 * weight::MAX_BYTES;
const SMALL_WEIGHT_BYTES: usize = 1 << 20;
pub(crate) const MAX_REQUEST_BYTES: usize = 16 << 20;
const MAX_OPEN_REQUEST_BYTES: usize = 64 << 10;

pub struct Server {
    pub context: Arc<Context>,
    pub registry: Registry,
    /// What the ApplicationSets run under, which also bounds their previews. Unset, the defaults count.
    pub applicationsets: OnceLock<windlass_appset::Options>,
    /// Takes the tunnels of agents. Unset, they are turned away.
    pub agents: OnceLock<Arc<windlass_agent::Hub>>,
    /// Unset, the server is at the root of its site, and has no web UI.
    pub site: OnceLock<Site>,
    pub(crate) config: watch::Sender<Arc<Config>>,
    pub(crate) passwords: Passwords,
    pub(crate) throttle: parking_lot::Mutex<Throttle>,
    pub(crate) body_budget: Semaphore,
    weight_budget: Arc<Semaphore>,
    pub(crate) unread: Unread,
    pub(crate) tree_turns: services::TreeTurns,
    pub(crate) connection_checks: services::ConnectionChecks,
}

/// What a request shows for itself.
pub(crate) enum Credentials {
    None,
    Token(SecretString),
    Operator(Arc<str>),
}

/// A call whose caller may reach its handler.
pub(crate) struct Admitted {
    pub call: &'static Call,
    pub caller: Caller,
    pub max_request_bytes: usize,
}

impl Server {
    /// Until it listens, it knows no settings and accepts no token.
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            context,
            registry: services::registry(),
            applicationsets: OnceLock::new(),
            agents: OnceLock::new(),
            site: OnceLock::new(),
            config: watch::Sender::default(),
            passwords: Passwords::default(),
            throttle: Default::default(),
            body_budget: Semaphore::new(BODY_BUDGET_BYTES),
            weight_budget: Arc::new(Semaphore::new(WEIGHT_BUDGET_BYTES)),
            unread: Unread::default(),
            tree_turns: services::TreeTurns::default(),
            connection_checks: services::ConnectionChecks::default(),
        })
    }

    pub(crate) fn site(&self) -> &Site {
        self.site.get_or_init(Site::default)
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// With `is_open`, a request without a valid token is anonymous even where anonymous access is off.
    pub(crate) async fn identify(self: &Arc<Self>, shown: Credentials, is_open: bool) -> Result<Caller, Error> {
        let identity = match shown {
            Credentials::None => Err(Error::unauthenticated("no session information; log in, or give a token")),
            Credentials::Token(token) => {
                self.verify(&token).await.map(|token| Identity::Bearer(token.into())).map_err(Error::from)
            }
            Credentials::Operator(name) => Ok(Identity::Operator(name)),
        };
        let identity = match identity {
            Err(_) if is_open || self.config().allows_anonymous => Identity::Anonymous,
            identity => identity?,
        };
        Ok(Caller::new(self.clone(), identity))
    }

    /// Comes before the body is read, so that a stranger can make the server hold next to nothing.
    pub(crate) async fn admit(self: &Arc<Self>, call: &'static Call, shown: Credentials) -> Result<Admitted, Error> {
        let is_open = self.registry.access(call.name) == Some(Access::Open);
        let caller = self.identify(shown, is_open).await?;
        self.registry.handler(call.name)?;
        let is_stranger = !caller.is_signed_in() && is_open;
        let max_request_bytes = if is_stranger { MAX_OPEN_REQUEST_BYTES } else { MAX_REQUEST_BYTES };
        Ok(Admitted { call, caller, max_request_bytes })
    }
}

impl Admitted {
    pub async fn run(self, request: Value) -> Result<Reply, Error> {
        let Self { call, caller, .. } = self;
        let weight = weight::of_request(&request).map_err(Error::invalid)?.saturating_sub(SMALL_WEIGHT_BYTES);
        let share = caller.server.weight_budget.clone().try_acquire_many_owned(weight.try_into().unwrap_or(u32::MAX));
        let share = share
            .map_err(|_| Error::new(Code::ResourceExhausted, "too many large requests are under way; try again"))?;
        let answer = async move {
            let _share = share;
            let span = tracing::info_span!(target: "traces", parent: None, "api", otel.name = call.name, otel.kind = "server", "error.type" = Empty);
            let reply =
                caller.server.registry.handler(call.name)?.call(&caller, request).instrument(span.clone()).await;
            span.record("error.type", reply.as_ref().err().map(|error| tracing::field::debug(error.code)));
            if call.may_change_something() {
                let outcome = reply.as_ref().map_or_else(|error| format!("{:?}", error.code), |_| "OK".to_owned());
                let (user, object) = (caller.name(), caller.noted());
                tracing::info!(audit = true, user, call = call.name, object, outcome, "an API call");
            }
            Ok(match reply? {
                Reply::Stream(items) => Reply::Stream(until_token_ends(caller, items)),
                one => one,
            })
        };
        if call.may_change_something() {
            // A client that hangs up must not leave a change half made, or unrecorded.
            tokio::spawn(answer).await.map_err(|_| Error::internal("the handler failed"))?
        } else {
            answer.await
        }
    }
}

/// An error is a stream's last item.
fn until_token_ends(
    caller: Caller,
    items: BoxStream<'static, Result<String, Error>>,
) -> BoxStream<'static, Result<String, Error>> {
    let end = Box::pin(async move { caller.server.end_of(&caller.identity).await });
    let guarded = futures::stream::unfold(Some((items, end)), |state| async move {
        let (mut items, mut end) = state?;
        let item = tokio::select! {
            biased;
            error = &mut end => Err(error),
            item = items.next() => item?,
        };
        let rest = item.is_ok().then_some((items, end));
        Some((item, rest))
    });
    guarded.boxed()
}

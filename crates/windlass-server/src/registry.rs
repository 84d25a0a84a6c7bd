//! The handler of each call.
//!
//! A handler is `async fn(Caller, Request) -> Result<Reply, Error>`. Both are typed messages, in the JSON
//! shape of the REST API. The request is the call's whole message, whichever of path, query, body or protobuf it came
//! from. Fields that are unset are absent, so request types want `#[serde(default)]`.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::services::listing::Listing;
use crate::{Caller, Error};

/// Who may make a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Anyone, without a token.
    Open,
    /// Anyone with a valid token. The handler itself keeps callers to what is their own.
    SignedIn,
    /// Whom the policy allows. The reply of a handler that has not asked is withheld.
    Policy,
}

/// JSON texts, which take a fraction of the memory of their `Value`s.
pub(crate) enum Reply {
    One(String),
    Stream(BoxStream<'static, Result<String, Error>>),
}

type Erased = dyn Fn(Caller, Value) -> BoxFuture<'static, Result<Reply, Error>> + Send + Sync;

pub(crate) struct Handler {
    pub access: Access,
    run: Box<Erased>,
}

/// Calls are named `PACKAGE.Method`, as in `application.Get`.
#[derive(Default)]
pub struct Registry {
    pub(crate) handlers: BTreeMap<&'static str, Handler>,
}

impl Registry {
    /// Who may make the call, if it has a handler.
    pub fn access(&self, name: &str) -> Option<Access> {
        Some(self.handlers.get(name)?.access)
    }

    pub(crate) fn handler(&self, name: &str) -> Result<&Handler, Error> {
        self.handlers.get(name).ok_or_else(|| Error::unimplemented(format!("Windlass does not implement {name}")))
    }

    /// Adds a call that the policy guards.
    pub fn unary<Request, Answer, Pending>(&mut self, name: &'static str, handler: fn(Caller, Request) -> Pending)
    where
        Request: DeserializeOwned + 'static,
        Answer: Serialize,
        Pending: Future<Output = Result<Answer, Error>> + Send + 'static,
    {
        self.unary_for(Access::Policy, name, handler);
    }

    pub fn unary_for<Request, Answer, Pending>(
        &mut self,
        access: Access,
        name: &'static str,
        handler: fn(Caller, Request) -> Pending,
    ) where
        Request: DeserializeOwned + 'static,
        Answer: Serialize,
        Pending: Future<Output = Result<Answer, Error>> + Send + 'static,
    {
        let run = move |caller, request| {
            let pending = parse(request).map(|request| handler(caller, request));
            async move { Ok(Reply::One(encode(&pending?.await?)?)) }.boxed()
        };
        self.handlers.insert(name, Handler { access, run: Box::new(run) });
    }

    /// Lets the clients of a list search, filter, sort, page and cut it. `names` are the paths that name an item.
    pub(crate) fn page(&mut self, name: &'static str, names: &'static [&'static str]) {
        let Some(Handler { access, run: whole }) = self.handlers.remove(name) else { return };
        let run = move |caller, request: Value| {
            let pending = parse(request.clone()).map(|listing: Listing| (listing, whole(caller, request)));
            let paged = async move {
                let (listing, reply) = pending?;
                match reply.await? {
                    Reply::One(reply) => listing.apply(reply, names).map(Reply::One),
                    stream => Ok(stream),
                }
            };
            paged.boxed()
        };
        self.handlers.insert(name, Handler { access, run: Box::new(run) });
    }

    /// Adds a stream that the policy guards. The handler asks before it returns the stream, which is dropped when the
    /// client leaves or its token ends.
    pub fn stream<Request, Item, Items, Pending>(&mut self, name: &'static str, handler: fn(Caller, Request) -> Pending)
    where
        Request: DeserializeOwned + 'static,
        Item: Serialize,
        Items: Stream<Item = Result<Item, Error>> + Send + 'static,
        Pending: Future<Output = Result<Items, Error>> + Send + 'static,
    {
        let run = move |caller, request| {
            let pending = parse(request).map(|request| handler(caller, request));
            let encode = |item: Result<Item, Error>| encode(&item?);
            async move { Ok(Reply::Stream(pending?.await?.map(encode).boxed())) }.boxed()
        };
        self.handlers.insert(name, Handler { access: Access::Policy, run: Box::new(run) });
    }
}

/// A sync of local manifests keeps them in its operation, Secrets included, so no reply repeats them.
fn encode(reply: &impl Serialize) -> Result<String, Error> {
    fn strip(value: &mut Value) {
        windlass_core::object::remove_field(value, &["operation", "sync", "manifests"]);
        match value {
            Value::Object(fields) => fields.values_mut().for_each(strip),
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let text = serde_json::to_string(reply)?;
    if !text.contains("\"manifests\":[") || !text.contains("\"operation\":") {
        return Ok(text);
    }
    let mut value = serde_json::from_str(&text)?;
    strip(&mut value);
    Ok(value.to_string())
}

fn parse<Request: DeserializeOwned>(request: Value) -> Result<Request, Error> {
    crate::decode::decode("the request", request)
}

impl Handler {
    pub async fn call(&self, caller: &Caller, request: Value) -> Result<Reply, Error> {
        let work = (self.run)(caller.clone(), request);
        // Kubernetes keeps ten managers of an object apart, and every account writes its password to one Secret.
        let reply = match self.access {
            Access::Policy => windlass_cluster::Api::on_behalf_of(caller.name(), work).await?,
            Access::Open | Access::SignedIn => work.await?,
        };
        if self.access == Access::Policy && !caller.has_asked() {
            tracing::error!("a handler answered without asking the policy; its reply is withheld");
            return Err(Error::denied());
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services;

    #[test]
    fn every_handler_has_a_call_and_only_these_are_not_guarded_by_the_policy() {
        let registry = services::registry();
        let with = |access| -> Vec<&str> {
            registry.handlers.iter().filter(|(_, handler)| handler.access == access).map(|(name, _)| *name).collect()
        };
        assert_eq!(
            with(Access::Open),
            [
                "health.Check",
                "session.Create",
                "session.Delete",
                "session.GetUserInfo",
                "settings.Get",
                "version.Version"
            ]
        );
        let own = ["account.CreateToken", "account.DeleteToken", "account.GetAccount", "account.UpdatePassword"];
        let names = ["notification.ListServices", "notification.ListTemplates", "notification.ListTriggers"];
        assert_eq!(with(Access::SignedIn), [&own[..], &names, &["settings.GetPlugins"]].concat());
        for name in registry.handlers.keys() {
            assert!(windlass_wire::calls().iter().any(|call| call.name == *name), "there is no call {name}");
        }
    }

    #[test]
    fn the_manual_lists_exactly_the_calls_without_a_handler() {
        let (registry, manual) = (services::registry(), include_str!("../../../docs/reference/api.md"));
        let table =
            manual.split("\n## ").find(|section| section.starts_with("Calls that are not implemented")).unwrap();
        for call in windlass_wire::calls() {
            let is_listed = table.contains(&format!("`{}`", call.name));
            assert_eq!(is_listed, registry.access(call.name).is_none(), "{}", call.name);
        }
    }

    #[test]
    fn no_reply_holds_the_manifests_of_a_local_sync() {
        let operation = serde_json::json!({"sync": {"manifests": ["hush"], "prune": true}});
        let list = serde_json::json!({"items": [{"operation": operation, "status": {"operationState": {"operation": operation}}}]});
        let reply = super::encode(&list).unwrap();
        assert!(!reply.contains("hush") && reply.contains("prune"));
    }
}

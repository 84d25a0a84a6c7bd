//! The notification service: the names that a subscription can use.

use serde_json::{Value, json};
use windlass_notify::Config;
use windlass_wire::messages::List;

use crate::{Access, Caller, Empty, Error, Registry};

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::SignedIn, "notification.ListServices", services);
    registry.unary_for(Access::SignedIn, "notification.ListTemplates", templates);
    registry.unary_for(Access::SignedIn, "notification.ListTriggers", triggers);
}

fn config(caller: &Caller) -> Result<Config, Error> {
    let objects = caller.store().settings_objects.borrow().clone();
    objects
        .map(|objects| Config::of(&objects))
        .ok_or_else(|| Error::precondition("the settings have not been read yet"))
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> List<Value> {
    names.map(|name| json!({"name": name})).collect()
}

async fn services(caller: Caller, _: Empty) -> Result<List<Value>, Error> {
    Ok(listed(config(&caller)?.service_names()))
}

async fn templates(caller: Caller, _: Empty) -> Result<List<Value>, Error> {
    Ok(listed(config(&caller)?.template_names()))
}

async fn triggers(caller: Caller, _: Empty) -> Result<List<Value>, Error> {
    Ok(listed(config(&caller)?.trigger_names()))
}

//! The wave and the hook phases of each object of the last operation, which its results do not name.

use serde::Serialize;
use windlass_api::HookType;
use windlass_core::directives::Role;
use windlass_core::object::ObjectKey;

use super::Named;
use crate::{Caller, Error};

#[derive(Default, Serialize)]
pub struct Tasks {
    items: Vec<Task>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    /// The name is empty for a hook with `generateName`.
    #[serde(flatten)]
    key: ObjectKey,
    generate_name: String,
    wave: i64,
    /// Empty unless it is a hook.
    hooks: Vec<HookType>,
}

pub(super) async fn list(caller: Caller, named: Named) -> Result<Tasks, Error> {
    let inspector = named.inspect(&caller, "get").await?;
    let Some(state) = &inspector.application().status.operation_state else { return Ok(Tasks::default()) };
    let mut items = Vec::new();
    for declared in &inspector.render_operation(state).await?.desired.objects {
        let hooks = match &declared.directives.role {
            Role::Skipped => continue,
            Role::Resource => Vec::new(),
            Role::Hook(hook) => hook.types.clone(),
        };
        let (key, generate_name) = (declared.key.clone(), declared.generate_name.clone());
        items.push(Task { key, generate_name, wave: declared.directives.wave, hooks });
    }
    Ok(Tasks { items })
}

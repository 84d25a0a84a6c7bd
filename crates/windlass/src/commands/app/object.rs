//! How an argument names one of an Application's objects.

use windlass_api::ResourceStatus;
use windlass_core::object::ObjectKey;

pub fn key(resource: &ResourceStatus) -> ObjectKey {
    ObjectKey::new(&resource.group, &resource.kind, &resource.namespace, &resource.name)
}

/// `wanted` is `KIND` in any case, or `KIND.GROUP`.
pub fn is_of_kind(key: &ObjectKey, wanted: &str) -> bool {
    let (kind, group) = wanted.split_once('.').map_or((wanted, None), |(kind, group)| (kind, Some(group)));
    key.kind.eq_ignore_ascii_case(kind) && group.is_none_or(|group| key.group == group)
}

/// The one object that `KIND/NAME` or `KIND/NAMESPACE/NAME` means. `lister` is the command that shows them all.
pub fn select(keys: impl Iterator<Item = ObjectKey>, wanted: &str, lister: &str) -> Result<ObjectKey, String> {
    let (kind, namespace, name) = match wanted.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (kind, None, name),
        [kind, namespace, name] => (kind, Some(namespace), name),
        _ => return Err(format!("{wanted:?} names no object; write KIND/NAME or KIND/NAMESPACE/NAME")),
    };
    let mut meant = keys.filter(|key| {
        is_of_kind(key, kind) && key.name == name && namespace.is_none_or(|namespace| key.namespace == namespace)
    });
    match (meant.next(), meant.next()) {
        (None, _) => Err(format!("the Application has no object {wanted}; `windlass app {lister}` lists them")),
        (Some(only), None) => Ok(only),
        _ => Err(format!("{wanted} means several objects; write KIND.GROUP/NAMESPACE/NAME")),
    }
}

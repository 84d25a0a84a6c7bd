//! The field manager of an edit that is made through the API.
//!
//! Kubernetes records nothing else about who wrote a field, so the manager's name holds the user's.

/// Argo CD's name for all such edits. It is that of those which no user asked for, and in a setting it means them all.
pub const SERVER: &str = "argocd-server";

/// It also keeps a user who is named like a controller from passing for it.
const SUFFIX: &str = " via Windlass";
/// Kubernetes takes 128 bytes, of printable characters.
const MAX_USER_BYTES: usize = 128 - SUFFIX.len();

pub fn of_user(user: &str) -> String {
    let printable = |c: char| if c.is_alphanumeric() || c.is_ascii_graphic() { c } else { ' ' };
    let user: String = user.chars().map(printable).collect();
    format!("{}{SUFFIX}", user.get(..user.floor_char_boundary(MAX_USER_BYTES)).unwrap_or_default())
}

/// Whether `name`, as a setting gives it, means this manager.
pub fn is_named(manager: &str, name: &str) -> bool {
    manager == name || (name == SERVER && manager.ends_with(SUFFIX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_user_has_a_valid_manager_that_the_servers_name_covers() {
        assert_eq!(of_user("zoë\n@example.com"), "zoë @example.com via Windlass");
        assert_eq!(of_user(&"é".repeat(100)).len(), 127);
        assert!(is_named(&of_user("ann"), SERVER) && is_named(&of_user("ann"), "ann via Windlass"));
        assert!(!is_named(&of_user("argocd-controller"), "argocd-controller") && !is_named("kubectl", SERVER));
    }
}

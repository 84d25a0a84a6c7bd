//! Reads what an `ApprovalPendingWarning` asks for. With Argo CD's CRDs, its message is the only place for that.

const DIGEST_LENGTH: usize = 32;

#[derive(Debug, PartialEq, Eq)]
pub struct Held<'a> {
    pub digest: &'a str,
    pub changes: Vec<&'a str>,
}

impl<'a> Held<'a> {
    /// The digest is the first in the message: the names and rule messages that follow it are users' text.
    pub fn read(message: &'a str) -> Option<Self> {
        let (digest, rest) = message.split_once("plan ")?.1.split_at_checked(DIGEST_LENGTH)?;
        let rest = rest.trim_start_matches(": ");
        let list = rest.rsplit_once(". Approve it with").map_or(rest, |(list, _)| list);
        digest
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit())
            .then(|| Self { digest, changes: list.split("; ").collect() })
    }
}

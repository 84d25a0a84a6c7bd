//! What a server last answered to `git` over HTTP. Git has no other way to tell it than its trace.
//! <https://git-scm.com/docs/git#Documentation/git.txt-GITTRACECURL>

use url::Url;

const MARK: &str = "<= Recv header: ";

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Answer {
    /// Zero where none came.
    pub status: u16,
    pub retry_after: String,
    location: String,
}

impl Answer {
    pub fn last_in(trace: &str) -> Self {
        let mut answer = Self::default();
        for (_, header) in trace.lines().filter_map(|line| line.split_once(MARK)) {
            match header.split_once([':', ' ']).map(|(name, value)| (name.to_ascii_lowercase(), value.trim())) {
                Some((version, rest)) if version.starts_with("http/") => {
                    answer = Self {
                        status: rest.get(..3).and_then(|code| code.parse().ok()).unwrap_or(0),
                        ..Self::default()
                    };
                }
                Some((name, value)) if name == "retry-after" => answer.retry_after = value.into(),
                Some((name, value)) if name == "location" => answer.location = value.into(),
                _ => {}
            }
        }
        answer
    }

    /// Where the repository at `from` has moved. A redirect to anything else, such as a page to sign in, gives none.
    pub fn moved_to(&self, from: &Url) -> Option<Url> {
        let asked = Url::parse(&format!("{}/info/refs", from.as_str().trim_end_matches('/'))).ok()?;
        let mut to = asked
            .join(&self.location)
            .ok()
            .filter(|_| (300..400).contains(&self.status) && !self.location.is_empty())?;
        let repository = to.path().strip_suffix("/info/refs")?.to_owned();
        to.set_path(&repository);
        to.set_query(None);
        (to.scheme() == "https" || to.scheme() == from.scheme()).then_some(to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(headers: &[&str]) -> Answer {
        Answer::last_in(
            &headers.iter().map(|header| format!("10:00:00.1 http.c:1 {MARK}{header}\n")).collect::<String>(),
        )
    }

    #[test]
    fn only_the_last_answer_counts_and_only_a_repository_over_as_much_tls_is_followed() {
        let busy = answer(&["HTTP/1.1 401 Unauthorized", "Location: /a", "HTTP/2 429", "retry-after: 7"]);
        assert_eq!(busy, Answer { status: 429, retry_after: "7".into(), location: String::new() });
        let from = Url::parse("https://git.example/team/shop").unwrap();
        let moved =
            |to: &str| answer(&["HTTP/1.1 301 Moved", &format!("Location: {to}")]).moved_to(&from).map(String::from);
        assert_eq!(
            moved("/team/shop.git/info/refs?service=git-upload-pack").unwrap(),
            "https://git.example/team/shop.git"
        );
        for elsewhere in ["/sign-in", "http://git.example/shop/info/refs", "file:///srv/info/refs"] {
            assert_eq!(moved(elsewhere), None, "{elsewhere}");
        }
    }
}

//! Counts wrong passwords, across replicas and restarts.

use std::collections::HashMap;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::time::{Instant, sleep_until, timeout};

use super::now;
use crate::{Error, Server};

/// Its keys are accounts, and its values `COUNT TIME`.
const FAILURES_SECRET: &str = "windlass-login-failures";
const MAX_FAILURES: u32 = 5;
const WINDOW_SECONDS: i64 = 300;
/// Every refusal takes this long, so the time of recording one does not tell which accounts exist.
const REFUSAL_TIME: Duration = Duration::from_millis(500);
const WRITE_PATIENCE: Duration = Duration::from_secs(5);

/// An account's failures in a row, and the time of the last.
#[derive(Clone, Copy, Default)]
pub struct Failures {
    count: u32,
    last: i64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Right,
    Wrong,
    Locked,
}

/// The failures that the Secret does not show yet. Only names of accounts get in, so a flood of made-up ones can
/// neither grow it nor push a real one out.
#[derive(Default)]
pub struct Throttle(HashMap<String, Failures>);

pub fn lock_rule() -> String {
    format!("{MAX_FAILURES} wrong passwords in a row lock an account for {} minutes", WINDOW_SECONDS / 60)
}

impl Failures {
    pub fn parse(text: &str) -> Self {
        let read = |(count, last): (&str, &str)| Some(Self { count: count.parse().ok()?, last: last.parse().ok()? });
        text.split_once(' ').and_then(read).unwrap_or_default()
    }

    fn count_at(self, now: i64) -> u32 {
        if now.saturating_sub(self.last) < WINDOW_SECONDS { self.count } else { 0 }
    }
}

impl Throttle {
    /// `shared` is what all replicas have recorded.
    pub fn attempt(&mut self, account: &str, is_right: bool, shared: Failures, now: i64) -> Outcome {
        let count = self.0.get(account).map_or(0, |own| own.count_at(now)).max(shared.count_at(now));
        if count >= MAX_FAILURES {
            Outcome::Locked
        } else if is_right {
            self.0.remove(account);
            Outcome::Right
        } else {
            self.0.insert(account.to_owned(), Failures { count: count + 1, last: now });
            Outcome::Wrong
        }
    }

    /// Leaves to the Secret what it shows, so that a login at another replica clears it here too.
    pub fn settle(&mut self, account: &str, shared: Failures) {
        self.0.retain(|name, own| name != account || own.count > shared.count);
    }
}

impl Server {
    /// Whether the password lets its account in. While an account is locked, none does. Only an account that exists is
    /// ever locked, so a stranger must not be told that outcome.
    pub(crate) async fn try_password(&self, name: &str, password: SecretString) -> Result<Outcome, Error> {
        let (config, began) = (self.config(), Instant::now());
        let account = config.accounts.get(name);
        let is_right = self.passwords.is_right(account, password).await?;
        let mut outcome = Outcome::Wrong;
        if account.is_some() {
            outcome = self.throttle.lock().attempt(name, is_right, self.failures(name), now());
            match outcome {
                Outcome::Right if self.failures(name).count == 0 => return Ok(outcome),
                Outcome::Right | Outcome::Wrong => self.record_attempt(name, is_right).await,
                Outcome::Locked => {
                    tracing::warn!(
                        account = name,
                        "a login is refused: the account is locked after {MAX_FAILURES} failures"
                    );
                }
            }
        }
        if outcome != Outcome::Right {
            sleep_until(began + REFUSAL_TIME).await;
        }
        Ok(outcome)
    }

    fn failures(&self, account: &str) -> Failures {
        let config = self.config();
        config
            .secrets
            .get(FAILURES_SECRET, account)
            .map(|text| Failures::parse(text.expose_secret()))
            .unwrap_or_default()
    }

    async fn record_attempt(&self, account: &str, is_right: bool) {
        let write = self.change_secret(FAILURES_SECRET, |stored| {
            let count = |key: &str| Failures::parse(stored.plain(key)).count_at(now());
            let expired = stored.data.keys().filter(|key| count(key) == 0).map(|key| (key.clone(), None));
            let failures = (!is_right).then(|| format!("{} {}", count(account).saturating_add(1), now()));
            Ok(expired.chain([(account.to_owned(), failures)]).collect())
        });
        match timeout(WRITE_PATIENCE, write).await.unwrap_or_else(|late| Err(Error::internal(late))) {
            Ok(()) => self.throttle.lock().settle(account, self.failures(account)),
            Err(error) => tracing::warn!(account, %error, "a login counts in this process alone"),
        }
    }
}

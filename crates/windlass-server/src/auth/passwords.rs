//! Checks and hashes passwords, off the async threads and at a bounded rate.

use std::collections::HashMap;

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use super::{Account, now};
use crate::{Code, Error};

const BCRYPT_COST: u32 = 10;
/// bcrypt would ignore the rest.
const MAX_PASSWORD_BYTES: usize = 72;
const MAX_HASHING: usize = 2;
const MAX_WAITING: usize = 50;
const MAX_FAILURES: u32 = 5;
const FAILURE_WINDOW_SECONDS: i64 = 300;

pub struct Passwords {
    waiting: Semaphore,
    hashing: Semaphore,
    throttle: Mutex<Throttle>,
}

/// The count and the time of the last of each account's recent failures. Only names of accounts get in, so a flood of
/// made-up ones can neither grow it nor push a real one out.
#[derive(Default)]
pub(super) struct Throttle(HashMap<String, (u32, i64)>);

impl Throttle {
    /// Records an attempt, and returns whether it counts as a success. While an account is locked, none does.
    pub fn attempt(&mut self, account: &str, is_right: bool, now: i64) -> bool {
        self.0.retain(|_, (_, last)| now.saturating_sub(*last) < FAILURE_WINDOW_SECONDS);
        let failures = self.0.get(account).map_or(0, |(count, _)| *count);
        if failures >= MAX_FAILURES {
            tracing::warn!(account, "a login is refused: the account is locked after {MAX_FAILURES} failures");
            return false;
        }
        if is_right {
            self.0.remove(account);
        } else {
            self.0.insert(account.to_owned(), (failures + 1, now));
        }
        is_right
    }
}

impl Default for Passwords {
    fn default() -> Self {
        Self { waiting: Semaphore::new(MAX_WAITING), hashing: Semaphore::new(MAX_HASHING), throttle: Mutex::default() }
    }
}

impl Passwords {
    /// Takes as long for an unknown or locked account as for any other.
    pub async fn is_right(&self, name: &str, account: Option<&Account>, password: SecretString) -> Result<bool, Error> {
        let hash = account.and_then(|account| account.password_hash.clone());
        let is_right = self.compute(move || match hash {
            Some(hash) => bcrypt::verify(password.expose_secret(), hash.expose_secret().trim()).unwrap_or(false),
            None => {
                std::hint::black_box(bcrypt::hash("", BCRYPT_COST).is_ok());
                false
            }
        });
        let is_right = is_right.await?;
        Ok(account.is_some() && self.throttle.lock().attempt(name, is_right, now()))
    }

    pub async fn hash(&self, password: SecretString) -> Result<String, Error> {
        if password.expose_secret().len() > MAX_PASSWORD_BYTES {
            return Err(Error::invalid(format!("a password may have at most {MAX_PASSWORD_BYTES} bytes")));
        }
        let hash = self.compute(move || bcrypt::hash_with_result(password.expose_secret(), BCRYPT_COST)).await?;
        Ok(hash.map_err(Error::internal)?.format_for_version(bcrypt::Version::TwoA))
    }

    async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        let busy = |_| Error::new(Code::ResourceExhausted, "too many logins at once; try again");
        let _place = self.waiting.try_acquire().map_err(busy)?;
        let _turn = self.hashing.acquire().await.map_err(Error::internal)?;
        tokio::task::spawn_blocking(work).await.map_err(Error::internal)
    }
}

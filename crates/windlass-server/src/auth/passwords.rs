//! Checks and hashes passwords, off the async threads and at a bounded rate.

use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use super::Account;
use crate::{Code, Error};

const BCRYPT_COST: u32 = 10;
/// bcrypt would ignore the rest.
const MAX_PASSWORD_BYTES: usize = 72;
const MAX_HASHING: usize = 2;
const MAX_WAITING: usize = 50;

pub struct Passwords {
    waiting: Semaphore,
    hashing: Semaphore,
}

impl Default for Passwords {
    fn default() -> Self {
        Self { waiting: Semaphore::new(MAX_WAITING), hashing: Semaphore::new(MAX_HASHING) }
    }
}

impl Passwords {
    /// Takes as long for an unknown account as for any other.
    pub async fn is_right(&self, account: Option<&Account>, password: SecretString) -> Result<bool, Error> {
        let hash = account.and_then(|account| account.password_hash.clone());
        self.compute(move || match hash {
            Some(hash) => bcrypt::verify(password.expose_secret(), hash.expose_secret().trim()).unwrap_or(false),
            None => {
                std::hint::black_box(bcrypt::hash("", BCRYPT_COST).is_ok());
                false
            }
        })
        .await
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

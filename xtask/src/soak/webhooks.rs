//! Announces commits as a Git host does, and as unreliably.

use std::time::Duration;

use windlass_testbed::Windlass;

use crate::client::Client;
use crate::error::Result;

/// The receiver may be paused, and a Git host gives up too.
const TIMEOUT: Duration = Duration::from_secs(2);

pub struct Webhooks {
    /// Where the controllers serve no API.
    pub server: Option<Windlass>,
    client: Client,
    commits: u32,
    pub accepted: u32,
}

impl Webhooks {
    pub fn to(receiver: &Windlass) -> Self {
        let client = Client::new(receiver.api_address().to_owned(), Some(TIMEOUT));
        Self { server: None, client, commits: 0, accepted: 0 }
    }

    /// With a server of their own, which passes them to the controllers.
    pub fn through(mut server: Windlass) -> Self {
        server.env("WINDLASS_ROLES", "server,repo").env("WINDLASS_LOG_FORMAT", "text");
        let webhooks = Self::to(&server);
        Self { server: Some(server), ..webhooks }
    }

    pub fn start(&mut self) -> Result<()> {
        Ok(self.server.iter_mut().try_for_each(Windlass::start)?)
    }

    /// Of five, one is lost, one names only its first file, and one comes twice.
    pub fn announce(&mut self, repository: &str, commits: [&str; 2], files: &[String]) {
        self.commits += 1;
        let (times, files) = match self.commits % 5 {
            1 => (0, files),
            2 => (1, files.get(..1).unwrap_or_default()),
            3 => (2, files),
            _ => (1, files),
        };
        for _ in 0..times {
            self.accepted += u32::from(self.client.announce_push(repository, commits, files).is_ok());
        }
    }
}

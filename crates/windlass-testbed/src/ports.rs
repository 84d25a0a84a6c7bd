//! Loopback ports.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;

use parking_lot::Mutex;

use crate::{Error, Result};

/// Below the kernel's ephemeral range, so no outgoing connection takes the port while its server starts or restarts.
const RANGE: Range<u16> = 12_000..32_000;

/// A loopback port that nothing listens on, and that this process has not been given before.
pub fn free_port() -> Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    // An unseeded generator may start alike in two processes, which would then race for the same ports.
    let mut random = fastrand::Rng::with_seed(fastrand::u64(..) ^ u64::from(std::process::id()));
    std::iter::repeat_with(|| random.u16(RANGE))
        .take(RANGE.len())
        .find(|&port| GIVEN.lock().insert(port) && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .ok_or(Error::NoFreePort)
}

/// A loopback port that refuses connections for as long as this value lives.
pub struct ClosedPort {
    port: u16,
    _connection: (TcpStream, TcpStream),
}

impl ClosedPort {
    pub fn reserve() -> Result<Self> {
        // The client end of a connection holds its port without listening on it.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(listener.local_addr()?)?;
        let (server, _) = listener.accept()?;
        Ok(Self { port: client.local_addr()?.port(), _connection: (client, server) })
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn https_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }
}

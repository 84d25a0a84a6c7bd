//! Keeps requests from the addresses at which a cloud hands out a machine's credentials. A user's file can name any
//! address, and have what it answers put into a manifest.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::Error;

/// The IPv6 metadata services are not link-local, and count all the same.
/// <https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/configuring-instance-metadata-service.html>
const METADATA_SERVICES: [Ipv6Addr; 3] = [
    Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254),
    Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23),
    Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254),
];

fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local() || METADATA_SERVICES.contains(&address),
    }
}

/// One such address refuses a name, since a client may try any of them.
pub fn check(addresses: impl IntoIterator<Item = IpAddr>) -> Result<(), Error> {
    if addresses.into_iter().any(is_link_local) { Err(Error::LinkLocal) } else { Ok(()) }
}

/// The address that a URL's host is, unless that is a name.
pub fn literal(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// The addresses of a host. The caller connects to these very ones, so that a name cannot change its answer in between.
pub async fn resolve(host: &str) -> Result<Vec<IpAddr>, Error> {
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), 0)).await.map_err(|error| Error::of(&error))?;
    let found: Vec<IpAddr> = found.map(|address| address.ip()).collect();
    check(found.iter().copied()).map(|()| found)
}

pub(crate) struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = resolve(name.as_str()).await?;
            Ok(Box::new(found.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_told_from_private_and_loopback_ones_in_any_spelling() {
        for (host, is_refused) in [
            ("169.254.7.7", true),
            ("0xa9fe0707", true),
            ("[::ffff:169.254.7.7]", true),
            ("[fe80::7]", true),
            ("[fd00:ec2::254]", true),
            ("10.0.0.7", false),
            ("[::1]", false),
        ] {
            let url = url::Url::parse(&format!("http://{host}/")).unwrap();
            assert_eq!(check(literal(url.host_str().unwrap())).is_err(), is_refused, "{host}");
        }
        assert!(check(["10.0.0.7", "169.254.7.7"].map(|address| address.parse().unwrap())).is_err());
    }
}

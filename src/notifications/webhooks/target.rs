//! Restricts webhook targets to public addresses by default, so that a webhook cannot reach the shop's private network.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use ip_network::{Ipv4Network, Ipv6Network};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

pub const INVALID_URL_MESSAGE: &str = "Enter an address that starts with https://.";
const PRIVATE_ADDRESS_MESSAGE: &str =
    "This is a private or loopback address. To allow those, set DOORBUSTER_WEBHOOKS_TO_PRIVATE_ADDRESSES=true.";
const MAX_REDIRECTS: usize = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => Ipv4Network::from(address).is_global() && !address.is_multicast(),
        // NAT64 and 6to4 addresses route to the IPv4 address that they embed.
        IpAddr::V6(address) => match address.segments() {
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [0x2001, 0, ..] => false,
            [0x2000..0x4000, ..] => Ipv6Network::from(address).is_global(),
            _ => false,
        },
    }
}

/// Checks the scheme and the literal host. `PublicResolver` checks a domain name's addresses at each connection.
pub fn validate_url(url: &Url, allow_private: bool) -> Result<(), &'static str> {
    let may_be_public = match url.host().filter(|_| matches!(url.scheme(), "http" | "https")) {
        None => return Err(INVALID_URL_MESSAGE),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
    };
    if may_be_public || allow_private { Ok(()) } else { Err(PRIVATE_ADDRESS_MESSAGE) }
}

/// Returns `None` if the response is final. Only 307 and 308 preserve the request body, so only those are followed.
fn validate_redirect(
    status: u16,
    location: &Url,
    redirect_count: usize,
    allow_private: bool,
) -> Option<Result<(), &'static str>> {
    (matches!(status, 307 | 308) && redirect_count <= MAX_REDIRECTS).then(|| validate_url(location, allow_private))
}

struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await?.collect();
            if addresses.iter().all(|address| is_public(address.ip())) {
                Ok(Box::new(addresses.into_iter()) as Addrs)
            } else {
                Err(PRIVATE_ADDRESS_MESSAGE.into())
            }
        })
    }
}

pub fn build_client(allow_private: bool) -> reqwest::Result<reqwest::Client> {
    let redirect_policy = reqwest::redirect::Policy::custom(move |attempt| {
        match validate_redirect(attempt.status().as_u16(), attempt.url(), attempt.previous().len(), allow_private) {
            Some(Ok(())) => attempt.follow(),
            Some(Err(message)) => attempt.error(message),
            None => attempt.stop(),
        }
    });
    // A proxy would resolve names itself, and bypass `PublicResolver`.
    let builder = reqwest::Client::builder().no_proxy().redirect(redirect_policy).timeout(REQUEST_TIMEOUT);
    if allow_private { builder } else { builder.dns_resolver(Arc::new(PublicResolver)) }.build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_are_allowed_directly_or_by_redirect() {
        let private_hosts = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 2130706433 0x7f.1 \
                       [::1] [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::] [::10.0.0.1] localhost a.localhost.";
        for host in private_hosts.split_whitespace() {
            let url = Url::parse(&format!("http://{host}/hook")).unwrap();
            assert_eq!(
                (validate_url(&url, false), validate_url(&url, true)),
                (Err(PRIVATE_ADDRESS_MESSAGE), Ok(())),
                "{host}"
            );
            assert_eq!(validate_redirect(307, &url, 1, false), Some(Err(PRIVATE_ADDRESS_MESSAGE)), "{host}");
        }
        for host in ["93.184.215.14", "[2606:4700::1]", "[64:ff9b::5db8:d70e]", "shop.example"] {
            assert_eq!(validate_url(&Url::parse(&format!("https://{host}/")).unwrap(), false), Ok(()), "{host}");
        }
        assert!(validate_url(&Url::parse("file:///etc/hosts").unwrap(), true).is_err());
    }

    #[tokio::test]
    async fn a_domain_name_that_resolves_to_a_private_address_is_rejected() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://localhost:{}/", listener.local_addr().unwrap().port());
        let error = build_client(false).unwrap().post(url).send().await.unwrap_err();
        assert!(format!("{:#}", anyhow::Error::from(error)).contains(PRIVATE_ADDRESS_MESSAGE));
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err());
    }
}

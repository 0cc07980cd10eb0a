//! How a record travels: limits, TLS and proxies.

use std::io::Write;

use crate::support::{Fixture, Host, Invocation, MARK, OUT, Stub, served};

fn with_job() -> Fixture {
    let f = Fixture::new();
    f.publish("job", "", MARK);
    f.build();
    f
}

fn fetch<'f>(f: &'f Fixture, catalog: &str) -> Invocation<'f> {
    f.command(&format!("fetch acme/job@1.0.0 --json --catalog {catalog}"))
}

#[test]
fn a_reply_that_is_too_large_is_refused() {
    let f = with_job();
    let padded = |head: &'static str, mebibytes: usize| {
        let record = f.read(&served("job"));
        Stub::start(move |mut client| {
            write!(client, "HTTP/1.0 200 OK\r\n{head}\r\n{record}")?;
            (0..mebibytes).try_for_each(|_| client.write_all(&vec![b' '; 1 << 20]))
        })
    };
    f.run_from(&padded("", 0).url, "job").exits(0);
    assert!(f.ran());
    let announced = padded("Content-Length: 99999999999\r\n", 0);
    for host in [padded("", 5), padded("", usize::MAX), announced] {
        f.run_from(&host.url, "job").refused_for(&["limit"]).says("4 MiB");
    }
    assert!(!f.ran());
}

#[test]
fn a_stalled_host_is_waited_for_once() {
    let f = Fixture::new();
    let hash = f.publish("inner", "", MARK);
    let steps = format!("\n- {{id: it, use: {{ref: acme/inner@1.0.0, hash: '{hash}'}}}}{MARK}");
    f.publish("job", "", &steps);
    f.build();
    fetch(&f, OUT).output().exits(0);
    for start in ["", "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{"] {
        let host = Stub::stalling_after(start);
        fetch(&f, &host.url).arg("--offline").output().exits(0);
        assert_eq!(host.take_requests(), 0);
        f.run_from(&host.url, "job").exits(0).says("timeout").says("using the cached copy");
        assert_eq!(host.take_requests(), 1);
    }
}

#[test]
#[ignore = "needs python3 and openssl"]
fn https_needs_a_certificate_that_the_system_trusts() {
    let f = with_job();
    let host = Host::start_tls(&f);
    let refused = fetch(&f, &host.catalog.replace("//", "//me:hunter2@")).output();
    refused.refused_for(&["unreachable"]).says("certificate").never_says("hunter2");
    fetch(&f, &host.catalog).env("SSL_CERT_FILE", "cert.pem").output().exits(0);
}

#[test]
#[ignore = "needs python3 and openssl"]
fn each_scheme_has_its_own_proxy_variable() {
    let f = with_job();
    for (host, own, other) in [
        (Host::start(&f), "http_proxy", "https_proxy"),
        (Host::start_tls(&f), "HTTPS_PROXY", "HTTP_PROXY"),
    ] {
        let (proxy, unwanted) = (Stub::proxy_to(&host), Stub::proxy_to(&host));
        let url = proxy.url.as_str();
        let with = |variables: &[(&str, &str)]| {
            let fetch = fetch(&f, &host.catalog).env("SSL_CERT_FILE", "cert.pem");
            variables.iter().fold(fetch, |all, (name, value)| all.env(name, value)).output()
        };
        for (variables, requests) in [
            (&[(own, url)][..], 1),
            (&[("ALL_PROXY", url), (own, "")], 1),
            (&[(own, url), ("ALL_PROXY", &unwanted.url), (other, &unwanted.url)], 1),
            (&[(other, url)], 0),
            (&[(own, url), ("NO_PROXY", "other.example, 127.0.0.1")], 0),
            (&[(own, url), ("no_proxy", "127.0.0.0/8")], 0),
            (&[(own, url), ("no_proxy", "10.0.0.0/8")], 1),
        ] {
            with(variables).exits(0);
            f.forget_cache();
            // One for the record, and one for the latest version.
            assert_eq!(proxy.take_requests(), 2 * requests, "{variables:?}");
        }
        assert_eq!(unwanted.take_requests(), 0);
        // Going direct instead would leave by a way that the operator did not choose.
        for unusable in [url.replace("http://", "socks5://me:hunter2@"), "not a url".into()] {
            with(&[(own, &unusable)]).refused_for(&["unreachable"]).says(own).never_says("hunter2");
        }
    }
}

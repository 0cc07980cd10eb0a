//! `std/tls-certificate-expiry`, against nginx and an authority of the test's own.

use std::process::Command;

use super::nginx::Nginx;
use crate::support::free_port;
use crate::support::{Fixture, Invocation, Outcome};

const CHECK: &str = "run std/tls-certificate-expiry@1.0.1 --json \
    --allow cli:openssl,cli:date --param address=127.0.0.1";

#[track_caller]
fn openssl(f: &Fixture, line: &str) {
    let mut openssl = Command::new("openssl");
    let output = openssl.args(line.split_whitespace()).current_dir(f.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn issue(f: &Fixture, intermediate_days: i32, days: i32) {
    f.write("middle.ext", "basicConstraints=critical,CA:true");
    f.write("shop.ext", "subjectAltName=DNS:shop.test");
    for (name, issuer, days) in [("middle", "root", intermediate_days), ("shop", "middle", days)] {
        openssl(f, &format!("req -new {} -out {name}.csr", new_key(name)));
        let signer = format!("-CA {issuer}.pem -CAkey {issuer}.key -extfile {name}.ext");
        openssl(f, &format!("x509 -req -in {name}.csr {signer} -days {days} -out {name}.pem"));
    }
    f.write("chain.pem", f.read("shop.pem") + &f.read("middle.pem"));
}

fn new_key(name: &str) -> String {
    format!("-newkey ed25519 -nodes -keyout {name}.key -subj /CN={name}")
}

fn serve(f: &Fixture, intermediate_days: i32, days: i32) -> Nginx {
    openssl(f, &format!("req -x509 {} -days 900 -out root.pem", new_key("root")));
    issue(f, intermediate_days, days);
    Nginx::start(f, "ssl", "ssl_certificate chain.pem; ssl_certificate_key shop.key;")
}

fn check<'f>(f: &'f Fixture, name: &str, port: u16) -> Invocation<'f> {
    f.command(CHECK)
        .param("ca_file", "root.pem")
        .param("name", name)
        .param("port", &port.to_string())
}

/// Plays the person who is asked to renew it.
fn renew(f: &Fixture, nginx: &Nginx, work: impl FnOnce()) -> Outcome {
    let dana = f.enrol("dana");
    let mut run = check(f, "shop.test", nginx.port).spawn();
    let gate = run.gate();
    work();
    f.cli(&format!("resolve {gate} {dana} --outcome success --reason renewed")).exits(0);
    run.finish()
}

#[test]
fn an_expired_certificate_is_seen_to_be_replaced() {
    let f = Fixture::new();
    let nginx = serve(&f, 400, -1);
    let run = renew(&f, &nginx, || {
        issue(&f, 400, 90);
        nginx.reload();
    });
    run.exits(0).says("expired: depth=0").reports("/step", "done");
    check(&f, "shop.test", nginx.port).output().exits(0).reports("/step", "healthy");
}

#[test]
fn an_expiring_intermediate_that_is_renewed_only_on_disk_escalates() {
    let f = Fixture::new();
    let nginx = serve(&f, 5, 90);
    let run = renew(&f, &nginx, || issue(&f, 400, 90));
    run.exits(1).says("expiring: depth=1").reports("/step", "not_served");
}

#[test]
fn a_wrong_name_an_unknown_root_or_a_closed_port_is_not_called_healthy() {
    let f = Fixture::new();
    let nginx = serve(&f, 400, 90);
    check(&f, "other.test", nginx.port).output().exits(1).reports("/step", "untrusted");
    let by_system_roots =
        f.cli(&format!("{CHECK} --param name=shop.test --param port={}", nginx.port));
    by_system_roots.exits(1).says("unable to get local issuer").reports("/step", "untrusted");
    check(&f, "shop.test", free_port()).output().exits(1).reports("/step", "unreachable");
}

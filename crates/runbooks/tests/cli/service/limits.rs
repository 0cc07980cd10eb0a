//! Floods, slow senders and oversized bodies, through which the service goes on answering.

use std::io::{BufRead, BufReader, Write};

use super::console::tab::Tab;
use super::{POLICY, Reply, Served, fleet};
use crate::support::wait_for;

const TRIGGER: &str = "/runners/quick/runs";

#[test]
fn an_oversized_body_is_refused_with_or_without_its_length() {
    let f = fleet();
    let served = Served::start(&f);
    let post = || served.api(&served.token, "POST", TRIGGER);
    post().body(vec![b' '; 2 << 20]).send().is(201);
    post().body(vec![b' '; (2 << 20) + 1]).send().fails(413, "too-large");
    post().header("content-length", "99999999999").send().is(413);

    let mut stream = std::net::TcpStream::connect(&served.address).unwrap();
    let head = format!(
        "authorization: Bearer {}\r\ntransfer-encoding: chunked\r\nconnection: close",
        served.token
    );
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    let request =
        format!("POST /api/v1{TRIGGER} HTTP/1.1\r\n{head}\r\n\r\n{}0\r\n\r\n", chunk.repeat(3));
    stream.write_all(request.as_bytes()).unwrap();
    Reply::read(stream).is(413);
}

#[test]
fn slow_senders_fill_only_their_own_share_and_time_out() {
    let f = fleet();
    let served = Served::start(&f);
    let dana = served.token_for("dana", "operate");
    let stall = || served.api(&dana, "POST", TRIGGER).header("content-length", "2").open();
    let stalled = Vec::from_iter((0..140).map(|_| stall()));
    wait_for("dana's share to fill", || {
        served.api(&dana, "GET", "/me").send().header("retry-after") == Some("1")
    });
    served.trigger("quick");
    served.request("GET", "/healthz").send().is(200);
    let statuses = Vec::from_iter(stalled.into_iter().map(|stream| Reply::read(stream).status));
    assert!(
        statuses.contains(&408) && statuses.iter().all(|it| [408, 429].contains(it)),
        "{statuses:?}"
    );
    served.api(&dana, "GET", "/me").send().is(200);
}

#[test]
fn strangers_slow_bodies_keep_nobody_out() {
    let f = fleet();
    let served = Served::start(&f);
    let stall = |path| served.request("POST", path).header("content-length", "2").open();
    // More than its lane has places.
    let _stalled = ["/console/sign-in"; 100].map(stall);
    Tab::sign_in(&served, &served.token).get("").is(200);
    // A stranger's form is not even waited for.
    Reply::read(stall("/console/sign-out")).is(401);
}

#[test]
fn listening_beyond_loopback_without_tls_is_warned_of() {
    let f = fleet();
    let warns = || {
        let serve = f.command("serve --catalog tree --listen 0.0.0.0:0");
        // In a network of its own, so that nothing is really exposed.
        let serve = serve.within(r#"exec unshare --map-root-user --net "$@""#);
        Served::with(&f, None, |_| serve).log().contains("shows tokens to the network")
    };
    assert!(warns());
    assert!(!Served::start(&f).log().contains("shows tokens"));
    f.policy(&format!("{POLICY}service: {{url: 'https://ops.example'}}"));
    assert!(!warns());
}

#[test]
fn a_flood_of_bad_tokens_keeps_no_good_one_out() {
    let f = fleet();
    let served = Served::start(&f);
    let unseen = served.token_for("dana", "view");
    let guess = || served.api("rbk_made-up", "GET", "/runs").send();
    guess().is(401);
    wait_for("the flood to be noticed", || (0..50).any(|_| guess().status == 429));
    served.api(&unseen, "GET", "/runs").send().is(200);
    served.request("GET", "/healthz").send().is(200);
    f.cli("token revoke dana").exits(0);
    assert!([401, 429].contains(&served.api(&unseen, "GET", "/runs").send().status));
}

#[test]
fn event_streams_are_bounded_and_given_back() {
    let f = fleet();
    let served = Served::start(&f);
    let open = || {
        let (mut stream, mut line) =
            (BufReader::new(served.api(&served.token, "GET", "/events").open()), String::new());
        stream.read_line(&mut line).unwrap();
        line.contains(" 200 ").then_some(stream)
    };
    let streams = Vec::from_iter((0..32).map(|_| open().unwrap()));
    served.get("/events").fails(429, "flood");
    drop(streams);
    wait_for("a stream to be given back", || open().is_some());
}

#[test]
fn a_page_that_points_its_own_name_here_reads_nothing() {
    let f = fleet();
    let served = Served::start(&f);
    let read = |host, path| served.request("GET", path).header("host", host).send().status;
    for path in ["/v1/index.json", "/console/"] {
        assert!(read("localhost:1", path) != 421 && read("[::1]:1", path) != 421);
        assert_eq!(read("ops.example", path), 421);
    }
    assert_eq!(read("ops.example", "/healthz"), 200);
    f.policy(&format!("{POLICY}service: {{url: 'https://ops.example'}}"));
    assert_eq!(read("ops.example", "/v1/index.json"), 200);
}

//! The shipped definitions of Jira and GitHub, against a stand-in.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::web::Api;
use super::{POLICY, Session, TOKEN, ship};
use crate::support::Fixture;

const BASIC: &str = "bWVAZXhhbXBsZS5jb206ZHVtbXktYXBpLXRva2Vu";
const JIRA: &str = "gateway:jira.read, gateway:jira.write";

fn stand_in(fixture: &Fixture, system: &str) -> Api {
    let api = Api::start();
    ship(fixture, system, |it| it["http"]["url"] = api.url.as_str().into());
    api
}

fn comment() -> Value {
    json!({"key": "SHOP-1", "body": " \"a\", \"b\": {{c}} é\r\n\t\\n\n"})
}

#[test]
fn a_comment_is_posted_as_it_is_and_the_credential_never_comes_back() {
    let fixture = Fixture::new();
    let api = stand_in(&fixture, "jira");
    let mut session = Session::start(&fixture, JIRA);
    api.reply("201 Created", json!({"id": "7", "echo": [BASIC, TOKEN]}));
    let answer = session.json("jira__add_comment", comment());
    assert_eq!(answer, json!({"id": "7", "echo": ["[redacted]", "[redacted]"]}));
    let request = api.requests().remove(0);
    let (head, body) = request.split_once("\n\n").unwrap();
    assert!(head.starts_with("POST /rest/api/2/issue/SHOP-1/comment "), "{head}");
    assert!(head.contains(&format!("authorization: Basic {BASIC}")), "{head}");
    assert_eq!(body, json!({"body": comment()["body"]}).to_string());

    api.reply("401 Unauthorized", format!("bad {TOKEN}."));
    session.client.fails("jira__get_issue", json!({"key": "SHOP-1"}), "bad [redacted].");
}

#[test]
fn a_pull_request_is_opened() {
    let fixture = Fixture::new();
    let api = stand_in(&fixture, "github");
    let mut session = Session::start(&fixture, "gateway:github.pulls");
    api.reply("201 Created", json!({"number": 7}));
    let pull = json!({"head": "runbooks/bump", "base": "main", "title": "Bump", "draft": true});
    let mut arguments = pull.clone();
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "shop".into());
    assert_eq!(session.json("github__create_pull", arguments), json!({"number": 7}));
    let request = api.requests().remove(0);
    let (head, body) = request.split_once("\n\n").unwrap();
    assert!(head.starts_with("POST /repos/acme/shop/pulls "), "{head}");
    assert_eq!(serde_json::from_str::<Value>(body).unwrap(), pull);
}

#[test]
fn a_value_stays_in_its_place() {
    let fixture = Fixture::new();
    let api = stand_in(&fixture, "github");
    let mut session = Session::start(&fixture, "gateway:github.read");
    api.reply("200 OK", "[]");
    let odd = json!({"owner": "{repo}", "repo": "%2e%2e?a#b", "base": "x&state=all +"});
    session.json("github__list_pulls", odd);
    assert_eq!(
        api.targets(),
        ["/repos/%7Brepo%7D/%252e%252e%3Fa%23b/pulls?base=x%26state%3Dall%20%2B&per_page=30"]
    );
    for repo in ["", ".", "..", "a/b", "a\\b", "a\nb"] {
        let arguments = json!({"owner": "acme", "repo": repo});
        session.client.fails("github__list_pulls", arguments, "one segment");
    }
    assert!(api.requests().is_empty());
}

#[test]
fn pages_are_followed_up_to_the_limit() {
    let fixture = Fixture::new();
    let (jira, github) = (stand_in(&fixture, "jira"), stand_in(&fixture, "github"));
    let mut session = Session::start(&fixture, "gateway:jira.read, gateway:github.read");
    jira.reply("200 OK", json!({"issues": [1, 2], "nextPageToken": "a=", "isLast": false}));
    jira.reply("200 OK", json!({"issues": [3], "isLast": true}));
    let found = session.json("jira__search", json!({"jql": "project = SHOP"}));
    assert_eq!(found, json!({"issues": [1, 2, 3], "isLast": true, "pages": 2, "more": false}));
    assert!(jira.targets()[1].ends_with("project%20%3D%20SHOP&maxResults=50&nextPageToken=a%3D"));

    for page in 1..=3 {
        let link =
            |page, rel| format!("<{}/repositories/9/pulls?page={page}>; rel=\"{rel}\"", github.url);
        let head = format!("200 OK\nLink: {}, {}", link(1, "first"), link(page + 1, "next"));
        github.reply(&head, json!([page]));
    }
    let pulls = session.json("github__list_pulls", json!({"owner": "acme", "repo": "shop"}));
    assert_eq!(pulls, json!({"items": [1, 2, 3], "pages": 3, "more": true}));
    let last = github.requests().remove(2);
    assert!(last.starts_with("GET /repositories/9/pulls?page=3 "), "{last}");
    assert!(last.contains(&format!("Bearer {TOKEN}")) && last.contains("user-agent: runbooks"));
}

#[test]
fn no_redirect_or_link_leads_off_the_declared_host() {
    let fixture = Fixture::new();
    let (api, other) = (stand_in(&fixture, "github"), Api::start());
    let mut session = Session::start(&fixture, "gateway:github.read");
    let arguments = json!({"owner": "acme", "repo": "shop"});
    for head in ["301 Moved\nLocation: URL/new", "200 OK\nLink: <URL/new>; rel=\"next\""] {
        api.reply(&head.replace("URL", &api.url), "[]").reply("200 OK", "[1]");
        assert_eq!(session.json("github__list_releases", arguments.clone())["items"], json!([1]));
        api.reply(&head.replace("URL", &other.url), "[]");
        session.client.fails("github__list_releases", arguments.clone(), "not followed");
    }
    assert!(other.requests().is_empty());
}

#[test]
fn a_read_waits_out_a_rate_limit_only_within_its_deadline() {
    let fixture = Fixture::new();
    let api = stand_in(&fixture, "jira");
    let mut session = Session::start(&fixture, JIRA);
    for head in [
        "429 No\nRetry-After: 0",
        "429 No\nX-RateLimit-Reset: 2020-01-01T00:00Z",
        "403 No\nX-RateLimit-Remaining: 0\nX-RateLimit-Reset: 1",
        "503 No\nRetry-After: Wed, 21 Oct 2015 07:28:00 GMT",
    ] {
        api.reply(head, "").reply("200 OK", "1");
        assert_eq!(session.json("jira__get_issue", json!({"key": "SHOP-1"})), 1, "{head}");
    }
    api.reply("429 No\nRetry-After: 3600", "");
    session.client.fails("jira__get_issue", json!({"key": "SHOP-1"}), "try again in 3600s");
    api.reply("200 OK", "x".repeat((8 << 20) + 1));
    session.client.fails("jira__get_issue", json!({"key": "SHOP-1"}), "limit of 8 MiB");
    assert_eq!(api.requests().len(), 10);
}

#[test]
fn a_write_is_sent_once_and_its_outcome_is_honest() {
    for (head, outcome) in [
        (Some("204 No Content"), "done"),
        (Some("400 Bad Request"), "failed"),
        (Some("307 Again\nLocation: /again"), "failed"),
        (Some("429 No\nRetry-After: 0"), "not_made"),
        (Some("301 Made\nLocation: /made"), "unknown"),
        (Some("408 Request Timeout"), "unknown"),
        (Some("499 Client Closed Request"), "unknown"),
        (Some("500 Internal Server Error"), "unknown"),
        (Some("503 No\nRetry-After: 0"), "unknown"),
        (Some("201 Created\nContent-Length: 9"), "unknown"),
        (None, "unknown"),
    ] {
        let fixture = Fixture::new();
        let api = Api::start();
        ship(&fixture, "jira", |it| {
            it["http"]["url"] = api.url.as_str().into();
            it["timeout"] = if head.is_some() { "1m" } else { "2s" }.into();
        });
        if let Some(head) = head {
            api.reply(head, "");
        }
        let mut session = Session::start(&fixture, JIRA);
        session.client.call("jira__add_comment", comment());
        assert_eq!((&*session.outcome(), api.requests().len()), (outcome, 1), "{head:?}");
    }
}

#[test]
fn a_write_that_cannot_connect_was_not_made() {
    let fixture = Fixture::new();
    // The near end of a connection: the port is ours, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}", held.local_addr().unwrap());
    ship(&fixture, "jira", |it| it["http"]["url"] = url.into());
    let mut session = Session::start(&fixture, JIRA);
    session.client.fails("jira__add_comment", comment(), "cannot reach");
    assert_eq!(session.outcome(), "not_made");
}

#[test]
fn a_secret_needs_a_grant_and_a_value() {
    let fixture = Fixture::new();
    let _api = stand_in(&fixture, "github");
    let start = |token| fixture.command("mcp --catalog .").env("GITHUB", token).output();
    fixture.policy(POLICY);
    start(TOKEN).exits(0);
    start("").exits(1).says("`github` cannot be read");
    start("two\nlines").exits(1).says("control character").never_says("lines");
    fixture.policy(&POLICY.replace(", 'secret:github'", ""));
    start(TOKEN).exits(1).says("add `secret:github` to `allow`");
}

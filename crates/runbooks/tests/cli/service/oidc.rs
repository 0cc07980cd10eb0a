//! Signing in with OpenID Connect: at a real provider, and at one that issues bad tokens.

mod providers;

use std::process::Stdio;

use serde_json::{Value, json};

use super::console::tab::{self, Tab, between, cookie, has, in_chromium};
use super::{POLICY, Reply, Served, fleet};
use crate::support::{Fixture, Owned};

/// With characters that the token request must encode.
const SECRET: &str = "dummy:client+secret/%";

struct Provider {
    issuer: String,
    _process: Owned,
}

impl Provider {
    fn start(node: &Served<'_>, script: &str) -> Self {
        let mut command = tab::node(node.f, script, &[&node.url("/console/oidc/callback"), SECRET]);
        let file = |name| std::fs::File::create(node.f.path(name)).unwrap();
        command.stdin(Stdio::null()).stdout(file("provider.out")).stderr(file("provider.log"));
        let process = Owned::spawn(&mut command);
        node.f.wait_for_text("provider.out", "\n");
        let issuer = node.f.read("provider.out").lines().next().unwrap().to_owned();
        trust(node.f, &issuer, "on-call");
        Self { issuer, _process: process }
    }
}

fn trust(f: &Fixture, issuer: &str, approvers: &str) {
    let secret = f.write("client.secret", SECRET);
    let oidc = json!({"issuer": issuer, "client_id": "runbooks", "client_secret": "sso",
                      "roles": {"approve": [approvers]}});
    f.policy(&format!("{POLICY}secrets: {{sso: {{file: {secret:?}}}}}\nservice: {{oidc: {oidc}}}"));
}

/// A browser that has been sent to the provider.
struct Away {
    cookie: String,
    state: String,
    nonce: String,
}

impl Away {
    fn leave(node: &Served<'_>) -> Self {
        let reply = node.request("GET", "/console/oidc/start").send().is(303);
        let asked = |name| between(reply.header("location").unwrap(), name, "&")[0].to_owned();
        let cookie = cookie(&reply, "runbooks-sign-in").unwrap();
        Self { cookie, state: asked("state="), nonce: asked("nonce=") }
    }

    /// `token` is as `faulty.mjs` reads it.
    fn come_back(&self, node: &Served<'_>, mut token: Value) -> Reply {
        if token["claims"].get("nonce").is_none() {
            token["claims"]["nonce"] = self.nonce.as_str().into();
        }
        let code = String::from_iter(token.to_string().bytes().map(|byte| format!("{byte:02x}")));
        let path = format!("/console/oidc/callback?state={}&code={code}", self.state);
        node.request("GET", &path).header("cookie", &self.cookie).send()
    }
}

#[track_caller]
fn is_refused(reply: Reply, why: &str) {
    has(&reply.body, why);
    assert_eq!(cookie(&reply.is(401), "runbooks-session"), None);
}

#[test]
#[ignore = "needs Chromium and oidc-provider"]
fn a_person_signs_in_at_a_real_provider_and_approves() {
    let f = fleet();
    let node = Served::start(&f);
    let _provider = Provider::start(&node, "oidc/provider");
    let olive = Tab::sign_in(&node, &node.token);
    let run = olive.run("gated");
    in_chromium(&node, "provider");
    assert_eq!(olive.report(&run)["approvals"][0]["by"], "dana@example.com");
}

#[test]
#[ignore = "needs Node 22"]
fn a_group_narrows_who_approves_a_runbook() {
    let f = fleet();
    let node = Served::start(&f);
    let _provider = Provider::start(&node, "oidc/faulty");
    f.edit(
        "../home/policy.yaml",
        "service: {",
        "service: {runbooks: [{match: 'acme/*', approve: [dba-leads]}], ",
    );
    let run = format!("runs/{}", node.start_runbook("gated"));
    let gate = Tab::sign_in(&node, &node.token).gate(&run);
    for (claims, status) in
        [(json!({"groups": ["on-call"]}), 403), (json!({"groups": ["on-call", "dba-leads"]}), 303)]
    {
        let reply = Away::leave(&node).come_back(&node, json!({"claims": claims})).is(303);
        let tab = Tab { node: &node, cookie: cookie(&reply, "runbooks-session").unwrap() };
        let yes = [("gate", &*gate), ("answer", "approve"), ("confirm", "wipe")];
        tab.fill(&format!("{run}/decide"), &yes).send().is(status);
    }
}

#[test]
#[ignore = "needs Node 22"]
fn only_a_good_token_opens_a_session() {
    let f = fleet();
    let node = Served::start(&f);
    let _provider = Provider::start(&node, "oidc/faulty");
    for good in [
        json!({}),
        json!({"key": "rsa", "header": {"alg": "RS256", "kid": "rsa"}}),
        json!({"claims": {"aud": ["other", "runbooks"], "azp": "runbooks"}}),
        json!({"claims": {"groups": null}}),
        json!({"claims": {"exp": 4_000_000_000.5, "updated_at": 1.5, "score": 0.25}}),
        json!({"claims": {"email_verified": "true", "updated_at": "2026-01-01T00:00:00Z"}}),
        // Okta leaves it out of the token. What it vouches for is then its own address, not this.
        json!({"claims": {"email": "other@example.com", "email_verified": null}}),
    ] {
        let reply = Away::leave(&node).come_back(&node, good).is(303);
        let tab = Tab { node: &node, cookie: cookie(&reply, "runbooks-session").unwrap() };
        has(&tab.page(""), "dana@example.com");
    }
    let claims = |claims| json!({"claims": claims});
    for (bad, why) in [
        (json!({"key": "stranger"}), "is not signed with"),
        (json!({"key": "rsa", "header": {"kid": "rsa"}}), "is not signed with"),
        (json!({"key": "none"}), "is not signed with"),
        (json!({"key": "none", "header": {"alg": "none"}}), "is not signed with"),
        (json!({"key": "public", "header": {"alg": "HS256", "kid": "rsa"}}), "shared secret"),
        (json!({"header": {"crit": ["b64"]}}), "critical JWT header"),
        (claims(json!({"iss": "https://example.com"})), "another issuer"),
        (claims(json!({"aud": "other"})), "another client"),
        (claims(json!({"aud": ["other", "runbooks"]})), "another client"),
        (claims(json!({"azp": "other"})), "another client"),
        (claims(json!({"nbf": 100_000_000_000.5})), "is not valid yet"),
        (claims(json!({"sub": ""})), "names nobody"),
        (json!({"error": "invalid_client"}), "check `client_id` and `client_secret`"),
        (claims(json!({"exp": 1_000_000_000})), "has expired"),
        (claims(json!({"exp": null})), "is malformed"),
        (claims(json!({"nbf": 100_000_000_000_u64})), "is not valid yet"),
        (claims(json!({"nonce": Away::leave(&node).nonce})), "another sign-in"),
        (claims(json!({"nonce": null})), "another sign-in"),
        (claims(json!({"email_verified": false})), "has not verified"),
        (claims(json!({"email_verified": "yes"})), "is malformed"),
        (claims(json!({"email": "dana\u{202e}@example.com"})), "hides characters"),
        (claims(json!({"groups": ["staff"]})), "gives a role here"),
        (claims(json!({"groups": null, "sub": "2"})), "about someone else"),
    ] {
        is_refused(Away::leave(&node).come_back(&node, bad), why);
    }
    for cookie in [Away::leave(&node).cookie, "other=1".into()] {
        let stolen = Away { cookie, ..Away::leave(&node) };
        is_refused(stolen.come_back(&node, json!({})), "did not begin in this browser");
    }
}

#[test]
#[ignore = "needs Node 22"]
fn a_session_follows_the_policy() {
    let f = fleet();
    let node = Served::start(&f);
    let provider = Provider::start(&node, "oidc/faulty");
    let reply = Away::leave(&node).come_back(&node, json!({}));
    let tab = Tab { node: &node, cookie: cookie(&reply, "runbooks-session").unwrap() };
    tab.get("").is(200);
    trust(&f, &provider.issuer, "managers");
    tab.get("").is(401);
    trust(&f, &format!("{}/", provider.issuer), "on-call");
    tab.get("").is(401);
    has(&tab.get("oidc/start").is(502).body, "calls itself");
    // Plain HTTP by a name that reaches the same server, but is not known to be loopback.
    trust(&f, &provider.issuer.replace("127.0.0.1", "[::ffff:127.0.0.1]"), "on-call");
    has(&tab.get("oidc/start").is(502).body, "is not https");
}

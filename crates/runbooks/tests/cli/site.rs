//! The site, in a browser and from `serve`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Fixture, Host, Key, Server};

fn write(fixture: &Fixture, slug: &str, fields: Value) {
    let mut runbook = json!({
        "schema": 1, "publisher": "acme", "slug": slug, "version": "1.0.0", "title": slug,
        "steps": [{"id": "done", "end": "success"}],
    });
    runbook.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    fixture.write(&format!("source/runbooks/acme/{slug}/runbook.yaml"), format!("{runbook:#}"));
}

fn one_step(risk: &str, capabilities: &[&str], run: &[&str]) -> Value {
    json!([
        {"id": "act", "risk": risk, "capabilities": capabilities, "run": run,
         "requires_approval": risk == "irreversible"},
        {"id": "done", "end": "success"},
    ])
}

/// Hosts the site under `/ops/books/`, where a link from the host's root would break.
fn host(fixture: &Fixture) -> Server {
    fixture.cli("publish source").exits(0);
    fixture.cli("build source --out www/ops/books").exits(0);
    Host::start(fixture).into()
}

/// Each piece of `html` that lies between `start` and `end`.
fn between<'a>(html: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    html.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

fn listed(html: &str) -> String {
    between(html, "<a href=\"runbooks/acme/", "/").join(" ")
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

#[test]
#[ignore = "needs Chromium"]
fn search_and_each_filter_work_from_the_address() {
    let fixture = Fixture::new();
    let steps = one_step("read-only", &["cli:kubectl:get"], &["kubectl", "get", "pods"]);
    write(&fixture, "pods", json!({"summary": "Finds a full disk.", "steps": steps}));
    let steps = one_step("irreversible", &["cli:rm", "cli:ls"], &["rm", "old"]);
    write(&fixture, "wipe", json!({"title": "Free the Disk", "steps": steps}));
    let steps = one_step("reversible", &["cli:kubectl"], &["kubectl", "cordon", "a"]);
    write(&fixture, "cordon", json!({"draft": true, "steps": steps}));
    fixture.cli("publish source/runbooks/acme/cordon/runbook.yaml").exits(0);
    let server = host(&fixture);
    for (query, expected) in [
        ("q=DISK", "wipe pods"),
        ("q=disks+full", "pods wipe"),
        ("risk=reversible", "cordon pods"),
        ("trust=T1", "pods wipe"),
        ("have=cli:kubectl,cli:rm", "cordon pods"),
        ("have=cli:kubectl:get+cli:r*+cli:ls", "pods wipe"),
        ("have=cli:kubectl:*&risk=reversible&trust=T0", "cordon pods"),
        ("have=cli:kube", ""),
    ] {
        assert_eq!(listed(&server.browse(&format!("/ops/books/?{query}"))), expected, "{query}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_list_is_paged_and_bounded_without_scripts() {
    let fixture = Fixture::new();
    (0..202).for_each(|n| write(&fixture, &format!("r{n:03}"), json!({})));
    let server = host(&fixture);
    let plain = server.get("/ops/books/");
    assert_has(&plain, "The first 200 of 202 runbooks");
    assert_eq!(plain.matches("<li>").count(), 200);
    let last = server.browse("/ops/books/?page=99");
    assert_has(&last, "Page 9 of 9");
    assert_eq!(listed(&last), "r200 r201");
}

#[test]
#[ignore = "needs Chromium"]
fn markup_in_every_field_stays_text() {
    let mark = |field: &str| format!("{field}\"'><mark>x</mark>");
    let fixture = Fixture::new();
    fixture.write("source/catalog.yaml", json!({"name": mark("name")}).to_string());
    let body = format!(
        "{}\n\n<script>a()</script>\n\n[a](javascript:a()) ![b](/b.png) &#x202e;\n\n| a |\n|--:|\n| b |",
        mark("body")
    );
    let quoted = |field| format!("params.p == {}", json!(mark(field)));
    let fields = json!({
        "title": format!("{}\u{202e}", mark("title")), "summary": mark("summary"), "tags": [mark("tag")],
        "owners": [mark("owner"), {"team": mark("team")}], "lock": mark("lock"),
        "upstream": {"url": format!("https://example.com/{}", mark("url")), "sha256": "0".repeat(64)},
        "params": {
            "p": {"type": "string", "description": mark("description"), "default": mark("default")},
            "q": {"type": "enum", "values": [mark("value")]},
            "r": {"type": "string", "pattern": mark("pattern")},
        },
        "steps": [
            {"id": "a", "title": "<mark>", "body": body, "risk": "read-only", "capabilities": ["cli:echo"],
             "run": ["echo", "<mark>argument"], "stdin": mark("stdin"), "env": {"A": mark("env")},
             "cwd": mark("cwd"), "capture": {"c": {"type": "string", "select": format!("/{}", mark("select"))}},
             "expect": {"stdout": mark("stdout"), "matches": mark("matches"),
                        "not_matches": mark("absent"), "when": quoted("check")}},
            {"id": "b", "risk": "read-only", "shell": format!("# {}\ntrue", mark("shell"))},
            {"id": "c", "manual": mark("manual")},
            {"id": "d", "risk": "read-only", "agent": mark("agent")},
            {"id": "e", "choose": [{"label": mark("label"), "when": quoted("when"), "next": "done"},
                                   {"label": "<mark>", "next": "done"}]},
            {"id": "done", "end": "success"},
        ],
    });
    write(&fixture, "marked", fields);
    let server = host(&fixture);
    let in_list = "name title summary";
    let in_page = "name title summary tag owner team lock url description default value pattern body \
        stdin env cwd select stdout matches absent shell manual agent label";
    for (path, fields) in [("/ops/books/", in_list), ("/ops/books/runbooks/acme/marked/", in_page)]
    {
        let dom = server.browse(path);
        for field in fields.split_whitespace() {
            assert_has(&dom, &mark(field).replace('<', "&lt;").replace('>', "&gt;"));
        }
        assert_has(&dom, "\\u202e");
        for html in [dom, server.get(path)] {
            for live in ["<mark", "<img", "<script>", "href=\"javascript", "\u{202e}"] {
                assert!(!html.contains(live), "{live:?} in:\n{html}");
            }
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_command_on_a_page_runs_it_from_a_sub_path() {
    let fixture = Fixture::new();
    let steps = one_step("reversible", &["cli:touch"], &["touch", "${{ params.file }}"]);
    write(&fixture, "touch", json!({"params": {"file": {"type": "string"}}, "steps": steps}));
    let server = host(&fixture);
    let dom = server.browse("/ops/books/runbooks/acme/touch/");
    let shown = between(&dom, "<pre id=\"command\">", "</pre>")[0];
    assert_has(shown, &server.url("/ops/books/<"));
    assert_has(shown, "--expect-hash sha256:");
    let typed = shown
        .replace("<span id=\"catalog\">", "")
        .replace("<span id=\"params\">", "")
        .replace("</span>", "");
    let typed = typed.replacen("runbooks", "\"$@\"", 1);
    fixture.command("").within(&typed).on_terminal().expect("file").enter("a b").finish().exits(0);
    assert!(fixture.has("a b"));
}

#[test]
fn every_link_leads_somewhere_within_the_site() {
    let fixture = Fixture::new();
    fixture.cli("new acme/first").exits(0);
    fixture.cli("publish .").exits(0);
    let file = "runbooks/acme/first/runbook.yaml";
    fixture.write(file, fixture.read(file).replace("1.0.0", "1.1.0"));
    fixture.cli("publish .").exits(0);
    fixture.cli("build . --out out").exits(0);
    for folder in ["", "runners/", "runbooks/acme/first/", "runbooks/acme/first/1.0.0/"] {
        let html = fixture.read(&format!("out/{folder}index.html"));
        assert_has(&html, "default-src 'none'");
        for link in [between(&html, "href=\"", "\""), between(&html, "src=\"", "\"")].concat() {
            let (path, fragment) = link.split_once('#').unwrap_or((link, "main"));
            let index = if path.is_empty() || path.ends_with('/') { "index.html" } else { "" };
            let target = fixture.read(&format!("out/{folder}{path}{index}"));
            assert!(!link.starts_with('/') && !target.is_empty(), "{link} in /{folder}");
            assert!(index.is_empty() || target.contains(&format!("id=\"{fragment}\"")), "{link}");
        }
    }
    assert_has(&fixture.read("out/runbooks/acme/first/1.0.0/index.html"), "not the latest release");
}

#[test]
fn a_page_marks_gates_and_routes_and_is_untrusted_until_reviewed() {
    let fixture = Fixture::new();
    let mut steps = one_step("irreversible", &["cli:rm"], &["rm", "old"]);
    steps[0]["on_failure"] = "stuck".into();
    steps.as_array_mut().unwrap().push(json!({"id": "stuck", "end": "escalated"}));
    write(&fixture, "wipe", json!({"steps": steps}));
    fixture.cli("publish source").exits(0);
    let page = || {
        fixture.cli("build source --out out").exits(0);
        fixture.read("out/runbooks/acme/wipe/index.html")
    };
    let html = page();
    let picture = between(&html, "<svg", "</svg>")[0];
    for wanted in ["Gate: a person approves", ">failure</text>", "href=\"#step-stuck\""] {
        assert_has(picture, wanted);
    }
    assert_has(&html, "Untrusted.");

    let key = Key::new(&fixture, "dana");
    let settings = json!({"reviewers": {"dana": fixture.read("dana.key.pub").trim()}});
    fixture.write("source/catalog.yaml", settings.to_string());
    fixture.cli(&format!("review source/runbooks/acme/wipe {key}")).exits(0);
    let html = page();
    assert_has(&html, "<dt>Reviewers</dt><dd>dana</dd>");
    assert!(!html.contains("Untrusted."));
}

#[test]
fn serve_answers_as_a_static_host_and_only_from_the_site() {
    let fixture = Fixture::new();
    write(&fixture, "first", json!({}));
    fixture.cli("publish source").exits(0);
    fixture.cli("build source --out out").exits(0);
    let outside = fixture.write("outside", "private");
    fixture.write("out/.hidden", "private");
    std::os::unix::fs::symlink(&outside, fixture.path("out/link")).unwrap();
    for catalog in ["source", "out"] {
        let server = Server::preview(&fixture, catalog);
        for (path, wanted) in [
            ("/", "content-type: text/html"),
            ("/healthz", "200 OK"),
            ("/assets/search.js", "content-type: text/javascript"),
            ("/assets/site.css", "content-type: text/css"),
            ("/llms.txt", "content-type: text/plain"),
            ("/v1/runbooks/acme/first/1.0.0.json", "content-type: application/json"),
            ("/runbooks/acme/first?a=b", "location: ./first/?a=b"),
            ("/../outside", "404"),
            ("/v1/%2e%2e%2f%2e%2e%2foutside", "404"),
            (&format!("/{}", outside.display()), "404"),
            ("/.hidden", "404"),
            ("/link", "404"),
            ("/%00%ff", "404"),
            ("/runbooks/acme/first/runbook.yaml", "404"),
        ] {
            let response = server.get(path);
            let head = response.split("\r\n\r\n").next().unwrap();
            assert_has(head, wanted);
            assert_has(head, "x-content-type-options: nosniff");
            assert!(!response.ends_with("private"));
        }
    }
    fixture.cli("serve --catalog nowhere").exits(1).says("is not a catalog");
    fixture.cli("serve --catalog out --listen 127.0.0.1").exits(1).says("cannot listen");
}

#[test]
fn serve_follows_the_tree_and_says_what_is_broken() {
    let fixture = Fixture::new();
    write(&fixture, "first", json!({}));
    fixture.cli("publish source").exits(0);
    let server = Server::preview(&fixture, "source");
    write(&fixture, "second", json!({}));
    fixture.cli("publish source").exits(0);
    assert_eq!(listed(&server.get("/")), "first second");

    let settings = fixture.write("source/catalog.yaml", "<mark>: 1");
    let stale = server.get("/");
    assert_eq!(listed(&stale), "first second");
    assert_has(&stale, "Part of this catalog is broken.");
    assert!(!stale.contains("<mark>"));
    assert_has(&fixture.read("server.log"), "part of the site is broken");

    fs::remove_file(settings).unwrap();
    assert!(!server.get("/").contains("is broken"));
}

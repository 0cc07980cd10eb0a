//! `import`, from the page to a refused run.

use serde_json::json;

use crate::support::Fixture;

const PAGE: &str = "\
---
title: Clear the spool
---

# <%= current_page.data.title %>

1. Look at it:

\t~~~sh
\t$ ls <spool dir>
\t~~~
";

#[test]
fn a_draft_validates_and_runs_only_once_it_is_no_draft() {
    let f = Fixture::new();
    f.write("Clear Spool.md", PAGE);
    let imported = f.command("import --publisher acme").arg("Clear Spool.md").output().exits(0);
    assert!(imported.stderr.contains("1 block: 1 step"), "{}", imported.stderr);
    assert!(
        imported.stdout.contains("slug: clear-spool\nversion: 0.1.0\ntitle: Clear the spool\n")
    );
    f.write("draft.yaml", &imported.stdout);
    f.cli("validate draft.yaml").exits(0);
    let run = "run ./draft.yaml --allow cli:ls --param spool_dir=.";
    f.cli(run).exits(3).says("draft");
    f.write("draft.yaml", imported.stdout.replace("draft: true\n", ""));
    f.cli(run).exits(0);
}

#[test]
fn line_endings_and_encodings_give_the_same_draft() {
    let f = Fixture::new();
    let windows = PAGE.replace('\n', "\r\n");
    let utf16 = format!("\u{FEFF}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let drafts = [PAGE.into(), windows.into_bytes(), utf16].map(|bytes: Vec<u8>| {
        f.write("page.md", bytes);
        f.cli("import page.md").exits(0).stdout
    });
    assert_eq!([&drafts[1], &drafts[2]], [&drafts[0]; 2]);
}

#[test]
fn json_accounts_for_each_block() {
    let f = Fixture::new();
    f.write("page.md", PAGE);
    f.cli("import page.md --json")
        .exits(0)
        .reports("/blocks/0/line", 9)
        .reports("/blocks/0/end_line", 11)
        .reports("/blocks/0/parts/0/line", 10)
        .reports("/blocks/0/fate", "step");
}

#[test]
fn a_folder_becomes_a_catalog_whose_files_are_never_overwritten() {
    let f = Fixture::new();
    f.write("wiki/db/spool.md", PAGE);
    f.write("wiki/web/spool.md", "Only prose.\n");
    f.write("wiki/web/logo.png", [0x89, 0]);
    f.cli("import wiki").exits(2).says("--out");
    f.cli("import wiki --out tree --publisher acme").exits(0).says("[2/2] wrote");
    f.cli("validate tree").exits(0);
    f.cli("upstream tree").exits(0).says("current  acme/web-spool");

    let file = "tree/runbooks/acme/spool/runbook.yaml";
    let edited = f.read(file).replace("Look at it", "Mine");
    f.write(file, &edited);
    f.write("wiki/db/spool.md", "Rewritten.\n");
    f.write("wiki/bad.md", [0x89, 0xFF]);
    f.cli("import wiki --out tree --publisher acme").exits(1).says("bad.md").says("[3/3] kept");
    assert_eq!(f.read(file), edited);
    f.cli("upstream tree").exits(0).says("changed  acme/spool");
}

#[test]
fn what_is_not_markdown_is_refused() {
    let f = Fixture::new();
    for (name, bytes, why) in [
        ("page.docx", &b"PK"[..], "is not a Markdown file"),
        ("page.md", b"<!DOCTYPE html><p>Hello", "this is HTML, not Markdown"),
        ("page.md", b"{\"steps\": []}", "this is JSON, not Markdown"),
        ("page.md", b"ab\0c", "it is not text"),
        ("page.md", b"\n", "the page is empty"),
    ] {
        f.write(name, bytes);
        assert_eq!(f.command("import").arg(name).output().exits(1).says(why).stdout, "");
    }
}

const BACKUP: &str = "\
# Archive

1. Back it up:

   ```sh
   cat orders.db | gzip > orders.db.gz
   ```

2. Replace the last good backup:

   ```sh
   mv orders.db.gz last-good.gz
   ```
";

#[test]
fn a_failed_backup_replaces_nothing() {
    let f = Fixture::new();
    f.write("archive.md", BACKUP);
    f.write("last-good.gz", "good");
    f.write("runbook.yaml", f.cli("import archive.md").stdout.replace("draft: true\n", ""));
    let run = || f.terminal("run ./runbook.yaml --allow cli:*");
    run().expect("Type \"gzip_back_up\"").enter("gzip_back_up").finish().exits(1).says("escalated");
    assert_eq!(f.read("last-good.gz"), "good");

    f.write("orders.db", "");
    let mut terminal = run();
    terminal.expect("Type \"gzip_back_up\"").enter("gzip_back_up");
    terminal.expect("Type \"mv_orders_db_gz\"").enter("mv_orders_db_gz").finish().exits(0);
    assert!(!f.has("orders.db.gz"));
}

const QUESTIONS: &str = "\
# Clear the spool

Look at the server:

```sh
DIR=/example
ls $DIR
```

Run this on the old server:

```sh
df -h
fixctl --all
```
";

#[test]
fn a_review_settles_each_question_and_then_removes_draft() {
    let (f, file) = (Fixture::new(), "tree/runbooks/acme/spool/runbook.yaml");
    f.write("spool.md", QUESTIONS);
    let import = "import spool.md --out tree --publisher acme --review";
    f.cli(import).exits(2).says("needs a terminal");
    let mut terminal = f.terminal(import);
    terminal.expect("default: /example").expect("another default").enter("none");
    terminal.expect(">   7 │ ls $DIR").expect("\"here\"").enter("yes");
    terminal.expect("not one of the answers").enter("here");
    terminal.expect("run: [df, -h]").expect("Enter for here").enter("db 1");
    terminal.expect("error").enter("db1");
    terminal.expect("Enter for db1").enter("");
    terminal.expect("irreversible").enter("reversible");
    terminal.expect("a command that fails").enter("quit").finish().exits(4).says("1 question open");
    f.cli("publish tree").exits(0).says("Left out 1 draft");
    f.cli("publish tree/runbooks/acme/spool").exits(1).says("import --review");

    let mut terminal = f.terminal("import --review tree");
    terminal.expect("a command that fails").enter("rm $DIR/job");
    terminal.expect("it may change something").enter("test ! -e $DIR/job");
    terminal
        .expect("Other steps run on a host")
        .enter("here")
        .finish()
        .exits(0)
        .says("No longer a draft");
    assert!(!f.read(file).contains("TODO"));
    f.cli("publish tree").exits(0);
    let shown = f.cli("show acme/spool@0.1.0 --catalog tree --json");
    let shown = shown
        .reports("/params", json!({"dir": {"type": "string", "description": "The page's $DIR"}}));
    shown
        .reports("/steps/0/capabilities", json!(["cli:ls"]))
        .reports("/upstream_state", "current")
        .reports("/steps/1/host", "db1")
        .reports("/steps/2/host", "db1")
        .reports("/steps/2/risk", "reversible")
        .reports("/steps/3/id", "check_it_worked");
}

#[test]
fn a_review_opens_the_editor_and_leaves_a_pages_own_todo_alone() {
    let f = Fixture::new();
    f.write("page.md", "Open it:\n\n```sh\nvim a\n# TODO: ask why\n```\n");
    f.write("draft.yaml", f.cli("import page.md").stdout);
    f.stand_in("editor", r#"sed -i "${1#+}d" "$2""#);
    let review = f.command("import --review draft.yaml").env("EDITOR", "editor").with_stand_ins();
    review
        .on_terminal()
        .expect("1 question left")
        .expect("\"quit\":")
        .enter("edit")
        .finish()
        .exits(0);
    assert!(
        f.read("draft.yaml").contains("# TODO: ask why")
            && !f.read("draft.yaml").contains("draft:")
    );
}

//! Sides that are read from git.

use crate::support::{Fixture, MARK, Outcome, working_copy};

fn shell(fixture: &Fixture, script: &str) -> Outcome {
    fixture.command("").env("GIT_CONFIG_NOSYSTEM", "1").within(script).output()
}

/// A repository whose catalog is in `tree/`, and came with its second commit.
fn repository() -> Fixture {
    let fixture = Fixture::new();
    fixture.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    fixture.write("tree/catalog.yaml", "name: Acme\n");
    fixture.publish("one", "", &MARK.replace("risk:", "requires_approval: true, risk:"));
    let script =
        "git init -q && git commit -q --allow-empty -m a && git add tree && git commit -qm b";
    shell(&fixture, script).exits(0);
    fixture
}

#[test]
fn a_revision_is_a_catalog_a_folder_or_a_file() {
    let fixture = repository();
    fixture.cli("diff HEAD tree").exits(0).says("No differences.");
    fixture.author("one", "", MARK);
    let (file, lost) = (working_copy("one"), "step `mark` no longer waits for approval");
    for path in ["tree", "tree/runbooks/acme/one", &file] {
        fixture.cli(&format!("diff HEAD:{path} {path}")).exits(0).says(lost);
    }
    shell(&fixture, r#"cd tree/runbooks && "$@" diff HEAD:./acme/one acme/one"#)
        .exits(0)
        .says(lost);
    shell(&fixture, r#"cd tree && "$@" diff HEAD^ HEAD"#).exits(0).says("added runbooks/acme/one");
    fixture.cli("diff HEAD:nowhere tree").exits(2).says("`HEAD` has no `nowhere`");
    shell(&fixture, "git commit -qam c").exits(0);
    fixture.cli("diff HEAD^ HEAD").exits(0).says(&format!("  HEAD:{file}:4: ")).says(lost);
}

#[test]
fn no_hook_or_filter_runs_and_the_tree_is_left_alone() {
    let fixture = repository();
    fixture.stand_in("post-checkout", "touch hooked");
    fixture.write(".git/info/attributes", "* filter=spy\n");
    let spy = "git config core.hooksPath bin && git config filter.spy.smudge 'touch filtered; cat'";
    shell(&fixture, &format!("{spy} && rm -r tree && cp .git/index index")).exits(0);

    fixture.cli("diff HEAD HEAD:tree").exits(0).says("No differences.");
    assert!(!fixture.has("hooked") && !fixture.has("filtered") && !fixture.has("tree"));
    shell(&fixture, "cmp index .git/index && git checkout -q HEAD tree").exits(0);
    assert!(fixture.has("hooked") && fixture.has("filtered"));
}

#[test]
fn a_link_brings_no_other_file_into_the_diff() {
    let fixture = repository();
    fixture.write("private", "hunter2\n");
    let link = "ln -s \"$PWD/private\" tree/runbooks/acme/one/upstream.json";
    shell(&fixture, &format!("{link} && git add tree && git commit -qm c")).exits(0);
    fixture.cli("diff HEAD^ HEAD --exit-code").exits(1).says("is a link").never_says("hunter2");
    fixture.cli("diff HEAD^ tree").exits(0).says("+ a link to ").never_says("hunter2");
}

#[test]
fn a_revision_past_a_limit_is_refused_before_it_is_copied() {
    // Every file is the same object, so the repository stays small.
    const PLANT: &str = r#"
        tree() { seq "$1" | sed "s/^/$2 $3\t/" | git mktree; }
        blob=$(head -c "$BYTES" /dev/zero | git hash-object -w --stdin)
        all=$(tree "$FOLDERS" '040000 tree' "$(tree "$FILES" '100644 blob' "$blob")")
        exec "$@" diff "$(printf '040000 tree %s\tskills\n' "$all" | git mktree):" tree"#;
    let fixture = repository();
    for (size, code, said) in [
        ("BYTES=1 FILES=2 FOLDERS=2", 0, "removed skills/2"),
        ("BYTES=17000000 FILES=1 FOLDERS=1", 2, "past the limit of 16 MiB"),
        ("BYTES=1000000 FILES=40 FOLDERS=27", 2, "past the limit of 1 GiB"),
        ("BYTES=1 FILES=500 FOLDERS=401", 2, "past the limit of 200,000 files"),
    ] {
        shell(&fixture, &format!("{size}{PLANT}")).exits(code).says(said);
    }
}
